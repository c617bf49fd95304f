// A sweep is a loop of one block whose addresses advance by constant strides, as in most array code. It is simulated
// by the line rather than by the access, with the same result.
#pragma once

#include "runtime/tools/cache/hierarchy.h"

// A routine looks this many events ahead to see whether it is in a loop.
enum { SWEEP_LOOKAHEAD = 12, SWEEP_MOST_WORDS = 16 };
_Static_assert(SWEEP_LOOKAHEAD *SWEEP_MOST_WORDS <= TRACE_READABLE_WORDS, "a routine looks that far");

// Runs one event of the plan's block in the ordinary way, and returns whether all its code is then in I1.
typedef bool event_runner(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event);

static inline bool sweep_may_suit(const struct cache_thread *cache, const struct replay_plan *plan)
{
    return cache->has_usual_model && plan->word_count > 1 && plan->word_count <= SWEEP_MOST_WORDS;
}

// Replays what it can of a loop that starts at `event`, which may be nothing, and returns the next event. It sets
// plan->sweep_after. Only while charging, and with no branches.
const uint64_t *sweep(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event, event_runner *run);
