// Writes and replays the log.
#include "aggregate/merge/lookups.h"

#include <stdlib.h>
#include <string.h>

#include "aggregate/merge/segment.h"

void lookups_add(number_list *log, struct lookup lookup, const void *payload)
{
    if (!log)
        return;
    size_t words = align_up(sizeof lookup + lookup.size, sizeof *log->items) / sizeof *log->items;
    log->items = vector_reserve(log->items, log->count + words, &log->capacity, sizeof *log->items);
    log->items[log->count + words - 1] = 0;
    memcpy(mempcpy(log->items + log->count, &lookup, sizeof lookup), payload ? payload : "", lookup.size);
    log->count += words;
}

struct replay {
    struct places *places;
    struct renumbering *rows;
    number_list objects;        // the root's number for each of the group's
    struct map taken_functions; // by the root's row
};

// Rows are numbered as they are first given, so a new one is the next in the list.
static bool pair(number_list *rows, int64_t groups, int64_t roots)
{
    if (groups == NO_ROW || roots == NO_ROW)
        return groups == roots;
    if ((size_t)groups == rows->count)
        *VECTOR_PUSH(rows) = roots;
    return (size_t)groups < rows->count && rows->items[groups] == (uint64_t)roots;
}

// Two functions must not become one, since not all of their rows' numbers are sums.
static bool pair_function(struct replay *replay, int64_t groups, int64_t roots)
{
    map_put(&replay->taken_functions, roots, true);
    return pair(&replay->rows->functions, groups, roots) &&
           replay->taken_functions.count == replay->rows->functions.count;
}

static bool replay_one(struct replay *replay, const struct lookup *lookup, const char *payload)
{
    struct places *places = replay->places;
    uint32_t object = place_object(lookup->where);
    if (object > replay->objects.count)
        return false;
    place where = object ? place_make(replay->objects.items[object - 1], lookup->where) : lookup->where;
    bool ends_text = lookup->size && !payload[lookup->size - 1];
    switch (lookup->kind) {
    case LOOKUP_OBJECT:
        if (!ends_text || lookup->size <= sizeof(struct record_module))
            return false;
        *VECTOR_PUSH(&replay->objects) = places_object(places, (const void *)payload);
        return true;
    case LOOKUP_NAME:
        if (ends_text)
            places_name(places, where, payload, lookup->answer);
        return ends_text;
    case LOOKUP_RECORDED_FRAMES:
        return lookup->size >= sizeof(struct record_frames) &&
               places_recorded_frames(places, where, (const void *)payload, lookup->size);
    case LOOKUP_FUNCTION:
        return pair_function(replay, lookup->answer, (int64_t)places_function(places, where));
    case LOOKUP_LINE:
        return pair(&replay->rows->lines, lookup->answer, places_line(places, where));
    case LOOKUP_FRAMES:
        return lookup->answer == places_frames_digest(places, where);
    case LOOKUP_VARIABLE:
        return lookup->answer == places_variable_digest(places, where);
    default:
        return false;
    }
}

bool lookups_replay(struct places *places, const void *log, size_t size, struct renumbering *rows)
{
    struct replay replay = {.places = places, .rows = rows};
    struct cursor rest = {log, size};
    bool agrees = true;
    while (agrees && rest.left) {
        const struct lookup *lookup = take(&rest, sizeof *lookup);
        const char *payload = lookup ? take(&rest, align_up(lookup->size, sizeof(uint64_t))) : NULL;
        agrees = payload && replay_one(&replay, lookup, payload);
    }
    free(replay.objects.items);
    map_clear(&replay.taken_functions);
    return agrees;
}
