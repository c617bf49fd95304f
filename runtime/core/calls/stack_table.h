// Interns captured stacks. Any thread, in hook or host context.
#pragma once

#include "common/containers/map.h"
#include "runtime/core/call_stack.h"

static inline uint64_t stack_hash_step(uint64_t hash, uint64_t address)
{
    // The multiplication is off the chain from one step to the next.
    return (hash << 7 | hash >> 57) + address * 0x9e3779b97f4a7c15;
}

enum stack_reach { REACH_UNKNOWN, REACH_OWN_CODE, REACH_LIBRARIES_ONLY };

struct interned_stack {
    struct interned_stack *same_hash;
    // Programs allocate in patterns, so the stack that was captured after this one is the best guess for next time.
    struct interned_stack *_Atomic successor;
    _Atomic uint32_t successor_era;
    stack_id id;
    uint32_t depth;
    int32_t rank;                   // see call_stack_rank()
    _Atomic enum stack_reach reach; // found only for one of at least --num-callers frames
    uint64_t words[];               // the run-time addresses plus 1, as frames have their sites; then their code_refs
};

// A thread's own memory of earlier answers, which spares it the lock. Empty when zeroed.
struct recent_stacks {
    struct map by_hash;
    struct interned_stack *last;
};

// Counts the unloadings of modules, after which an address may mean other code.
extern uint32_t stack_table_era;

// NULL without a guess. A caller that finds it right makes it recent->last.
static inline struct interned_stack *stack_table_guess(const struct recent_stacks *recent)
{
    return recent->last && recent->last->successor_era == stack_table_era ? recent->last->successor : NULL;
}

// `addresses` are run-time ones, and `hash` is their stack_hash_step() from 0. `recent` must be forgotten when a
// module is unloaded.
stack_id stack_table_intern(struct recent_stacks *recent, const uint64_t *addresses, size_t depth, uint64_t hash);
// The same if the thread has met the stack before, and otherwise 0. It uses no libc.
stack_id stack_table_recall(struct recent_stacks *recent, const uint64_t *addresses, size_t depth, uint64_t hash);
void stack_table_forget(struct recent_stacks *recent);
