// The cache and branch simulators, one of each a thread. The call graph owns them and feeds them the block events.
// Without simulation they still count each block's executions. A function that takes a simulator runs on its
// thread, in hook or host context, or else with the world stopped.
#pragma once

#include "runtime/core/tool.h"
#include "runtime/core/trace.h"
#include "runtime/services/costs/cost_table.h"

// Tells the simulators which data structure lies where.
extern const struct tool cache_tool;

// Each instruction's costs go to `instructions`, by code_ref. A simulator is never freed.
struct cache_thread *cache_open(struct cost_table *instructions);
// Says which simulator, if any, the thread feeds.
void cache_attach(struct thread *thread, struct cache_thread *cache);

// Replays block events up to the first other event, which it returns. It adds to `cost` all but Ir, at once, or for
// cache use when the line is evicted.
const uint64_t *cache_replay(struct cache_thread *cache, const uint64_t *next, uint64_t *cost);

// Unless `is_charging`, the simulation goes on, and only `cost` is added to. `late_cost`, if not NULL, takes the cache
// use in place of cache_replay()'s `cost`.
void cache_set_charging(struct cache_thread *cache, bool is_charging, uint64_t *late_cost);

// Each cost that a line in the caches has yet to add to is replaced by what `moved` makes of it.
void cache_move_late_costs(struct cache_thread *cache, uint64_t *(*moved)(uint64_t *cost, void *context),
                           void *context);

// Takes the counts of a block that has tool_data, and frees that.
void cache_harvest(struct block_profile *block);
// Charges what the lines in the caches still owe.
void cache_settle(struct cache_thread *cache);
// Settles, and leaves the caches and predictors as new. Every block must have been harvested.
void cache_empty(struct cache_thread *cache);

// The data structures that have a cost.
void cache_visit_data(const struct cache_thread *cache,
                      void (*visit)(const struct record_data *data, const uint64_t *cost, void *context),
                      void *context);
void cache_zero(struct cache_thread *cache);
