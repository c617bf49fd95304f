// The cache and branch simulators, one of each a thread. The call graph owns them and feeds them the block events.
// Without simulation they still count each block's executions. A function that takes a simulator runs on its
// thread, in hook or host context, or else with the world stopped.
#pragma once

#include "runtime/core/tool.h"
#include "runtime/core/trace.h"
#include "runtime/services/costs/cost_table.h"

// Tells the simulators which data structure lies where.
extern const struct tool cache_tool;

// Whether this architecture and the model allow probe_set's `inline_accesses`: see inline.h.
bool cache_can_be_inline(void);

// Each instruction's costs go to `instructions`, by code_ref. A simulator is never freed. It may serve only threads
// that have this one's code cache.
struct cache_thread *cache_open(struct thread *thread, struct cost_table *instructions);
// Says which simulator, if any, the thread feeds. Inline probes add misses to the costs that are `cost_offset` bytes
// into the context of its top frame.
void cache_attach(struct thread *thread, struct cache_thread *cache, size_t cost_offset);

// What inline probes have counted, and no context has been given yet. Translated code may address it.
struct pending_references {
    uint64_t reads, writes;
};
struct pending_references *cache_references_of(const struct thread *thread);
// Moves them to `cost`. It must come between inline probes and any replay.
void cache_charge_references(struct thread *thread, uint64_t *cost);

// Replays block events up to the first other event, which it returns. It adds to `cost` all but Ir, at once, or for
// cache use when the line is evicted.
const uint64_t *cache_replay(struct cache_thread *cache, const uint64_t *next, uint64_t *cost);

// Unless `is_charging`, the simulation goes on, and only `cost` is added to. `late_cost`, if not NULL, takes the cache
// use in place of cache_replay()'s `cost`.
void cache_set_charging(struct cache_thread *cache, bool is_charging, uint64_t *late_cost);

// Each cost that a line in the caches has yet to add to is replaced by what `moved` makes of it.
void cache_move_late_costs(struct cache_thread *cache, uint64_t *(*moved)(uint64_t *cost, void *context),
                           void *context);

// Takes the counts of a block that has tool_data. One with inline probes counts its own executions, and its Ir is the
// caller's to add.
void cache_harvest(struct block_profile *block, uint64_t inline_executions);
// Charges what the lines in the caches still owe.
void cache_settle(struct cache_thread *cache);
// Settles, and leaves the caches and predictors as new. Every block must have been harvested.
void cache_empty(struct cache_thread *cache);

// The data structures that have a cost.
void cache_visit_data(const struct cache_thread *cache,
                      void (*visit)(const struct record_data *data, const uint64_t *cost, void *context),
                      void *context);
void cache_zero(struct cache_thread *cache);
