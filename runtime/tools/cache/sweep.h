// Simulates a loop over arrays by the cache line rather than by the access, with exactly the same result. Array code
// touches each line several times in a row, and only the first touch can miss, so most of its accesses need no work.
//
// A *sweep* is a loop of one basic block whose addresses advance by constant strides. For example,
//
//     for (i = 0; i < 80000; i++) y[i] += a * x[i];
//
// over doubles has two *streams*, x and y, with a stride of 8 bytes. Its 240,000 accesses touch 20,000 lines of 64
// bytes. Every 8 iterations, its *period*, each stream moves on by one line. So the simulator does two lookups for each
// period, and counts the other 22 accesses as hits.
//
//     sweep.c          finds how long the loop is, and looks each new line up in D1
//     sweep_pattern.c  works out the streams, the period, and which access touches each line first
//     long_sweep.c     once the loop has evicted all that D1 held, skips D1 and simulates only the last level
#pragma once

#include "runtime/tools/cache/hierarchy.h"

enum { SHORTEST_SWEEP = 12, SWEEP_MOST_WORDS = 16 };

// Runs one event of the plan's block in the ordinary way, and returns whether all its code is then in I1.
typedef bool event_runner(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event);

static inline bool sweep_may_suit(const struct cache_thread *cache, const struct replay_plan *plan)
{
    return cache->has_usual_model && plan->word_count > 1 && plan->word_count <= SWEEP_MOST_WORDS;
}

// The iterations of a loop that are left: the events of the first two, which give the strides.
struct loop_run {
    uint64_t events[2 * SWEEP_MOST_WORDS];
    uint64_t left;
};

static inline void loop_run_advance(struct loop_run *loop, size_t words, uint64_t iterations)
{
    for (size_t i = 1; i < words; i++) {
        uint64_t distance = (loop->events[words + i] - loop->events[i]) * iterations;
        loop->events[i] += distance;
        loop->events[words + i] += distance;
    }
    loop->left -= iterations;
}

// As sweep(). Returns how many iterations it has simulated by the line.
uint64_t sweep_loop(struct cache_thread *cache, struct replay_plan *plan, struct loop_run *loop, event_runner *run);

// Replays what it can of a loop that starts at `event`, which may be nothing, and returns the next event. It sets
// plan->sweep_after. Only while charging, and with no branches.
const uint64_t *sweep(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event, event_runner *run);

// In blocks.c: replays all of the loop, as cache_replay() would, with sweeps where they suit. It fills in the events'
// heads. Returns how many iterations it has simulated by the line.
uint64_t replay_loop(struct cache_thread *cache, const struct block_profile *block, struct loop_run *loop,
                     uint64_t *cost);
