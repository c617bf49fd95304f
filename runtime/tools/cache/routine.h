// Compiles the cache simulation of a hot basic block into machine code, a *routine*, on an architecture that can. Most
// accesses of a hot block hit the same lines as in its last run, and a routine proves that with one comparison.
//
// A block's event in the trace has one word for each base address. The accesses that share a word are a *group*, and
// so are the block's instruction fetches. For example, this block has three groups:
//
//     mov rax, [rsp + 8]        word 1: rsp, which is the same in each run
//     add rax, [rsp + 16]       word 1 again
//     mov [rdi], rax            word 2: rdi, which keeps changing
//
// While a group's word keeps its value and its lines stay in the cache, the group is *bound*, as the stack accesses and
// the fetches are here. Its hits are certain, so the routine only compares the word, and notes the time of the run.
// The lines' own ages then go stale. So each has a *watch*, which leads back to the group, and its true age is looked
// up when it is about to be evicted. A group whose binding keeps breaking, as the store's does, is looked up at each
// access instead.
#pragma once

#include "runtime/tools/cache/hierarchy.h"

enum { RUNS_BEFORE_COMPILING = 100 };

void routine_start(struct cache_thread *cache);
// Follows a run of the plan, by other means than its routine, that took its countdown to 0. Makes the routine, or
// gets it ready to run again.
void routine_prepare(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event);
// Gives the caches all that the plan's routine has done, and drops that.
void routine_free(struct cache_thread *cache, struct replay_plan *plan);

// The slot seems to be the least recently used of its set. Returns the one that is, which then has no watch.
size_t routine_true_victim(struct cache_thread *cache, struct first_level *level, size_t slot);
// The slot that a missing line takes, under the same terms as first_level_search().
static ALWAYS_INLINE size_t routine_victim(struct cache_thread *cache, struct first_level *level, uint64_t line,
                                           size_t ways)
{
    size_t slot = first_level_oldest(level, (line & (level->shape.sets - 1)) * ways, ways);
    return UNLIKELY(level->watches[slot]) ? routine_true_victim(cache, level, slot) : slot;
}

// The slot's line is about to be closed.
void routine_drop_watches(struct cache_thread *cache, struct first_level *level, size_t slot);

// ---- What an architecture may provide

// Which groups are bound.
struct binding_choice {
    bool fetches;
    bool words[UINT8_MAX + 1];
};

struct routine_compiler {
    // Emits the simulator's `enter` and `way_out`, and whatever else its routines share. Both functions write from
    // *code on, at most ROUTINE_ROOM bytes, and advance *code.
    void (*start)(struct cache_thread *cache, uint8_t **code);
    // Returns a routine, which does this for an event of the plan's block:
    // 1. Leaves with the event undone, unless each bound word is as expected. If the plan `loops`, it also leaves once
    //    it is time for a sweep, provided that the event SWEEP_LOOKAHEAD further on seems to be of the same block.
    // 2. If the fetches are not bound, gives their lines their times. Where I1's hints do not lead to them all, it sets
    //    cache->running and cache->now, and calls hierarchy_fetch().
    // 3. Gives each other access to its slot, if D1's hint leads there and it fits the slot's room. Otherwise it sets
    //    cache->running and cache->now, and calls hierarchy_access() or does as that would. If the call clears
    //    cache->running, it leaves at once.
    // 4. Updates ran_at, runs, cache->now and cache->references, and goes on to the code of the next event's plan. It
    //    leaves if that event is no block's, or has no plan.
    const uint8_t *(*compile)(const struct cache_thread *cache, const struct replay_plan *plan,
                              const struct binding_choice *bound, uint8_t **code);
};

enum { ROUTINE_ROOM = 1 << 16 };

extern const struct routine_compiler arch_routine_compiler __attribute__((weak));
