// The origins of undefined bits that came from another rank: the call that sent them, and with --track-origins where
// they were made undefined.
//
// Following origins slows every move of undefined data. So without that option it begins only when the first such bits
// arrive, and new blocks and frames go on getting none.
#include "common/containers/map.h"
#include "runtime/core/probes.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/memcheck/checker.h"

enum { SENT_WORD, CREATION_WORD, WORDS_IN_ROW };

// A row for each origin, which findings read with no lock.
static struct sparse rows;
static struct map origins; // by their two words

static uint32_t number_in(origin_id origin)
{
    return origin & ((1U << ORIGIN_KIND_SHIFT) - 1);
}

static bool is_received(origin_id origin)
{
    return origin >> ORIGIN_KIND_SHIFT == ORIGIN_RECEIVED;
}

static uint64_t place_of(origin_id origin, unsigned word)
{
    return ((uint64_t)number_in(origin) * WORDS_IN_ROW + word) * sizeof(uint32_t);
}

origin_id memcheck_received_origin(stack_id sent, origin_id creation)
{
    uint64_t key = (uint64_t)sent << 32 | creation;
    origin_id origin = map_get(&origins, key);
    if (!origin && (origin = origin_make(ORIGIN_RECEIVED, origins.count + 1))) {
        sparse_set_word(&rows, place_of(origin, SENT_WORD), sent);
        sparse_set_word(&rows, place_of(origin, CREATION_WORD), creation);
        map_put(&origins, key, origin);
    }
    return origin;
}

origin_id memcheck_creation(origin_id origin)
{
    return is_received(origin) ? sparse_word(&rows, place_of(origin, CREATION_WORD)) : origin;
}

stack_id memcheck_creation_stack(origin_id creation)
{
    return number_in(creation);
}

origin_id memcheck_creation_at(origin_id creation, stack_id stack)
{
    return origin_make(creation >> ORIGIN_KIND_SHIFT, stack);
}

bool origin_describe_sender(origin_id origin, struct related_stack *related)
{
    stack_id sent = is_received(origin) ? sparse_word(&rows, place_of(origin, SENT_WORD)) : 0;
    if (sent)
        *related = (struct related_stack){RELATED_SENT, "Uninitialised value was sent by a call", sent};
    return sent != 0;
}

bool memcheck_follows_origins(void)
{
    return definedness_tracks_origins;
}

void memcheck_follow_origins(void)
{
    world_stop();
    if (!definedness_tracks_origins) {
        definedness_tracks_origins = true;
        probes_changed();
    }
    world_resume();
}
