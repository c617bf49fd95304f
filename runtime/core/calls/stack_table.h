// Interns captured stacks. Any thread, in hook or host context.
//
// A large program allocates from hundreds of thousands of stacks, but they pass through far fewer places. So a stack
// holds the numbers of its sites, and a table has each site's address and code_ref once.
#pragma once

#include <stdatomic.h>

#include "runtime/core/call_stack.h"

struct module;

static inline uint64_t stack_hash_step(uint64_t hash, uint64_t address)
{
    // The multiplication is off the chain from one step to the next.
    return (hash << 7 | hash >> 57) + address * GOLDEN_MULTIPLIER;
}

enum stack_reach { REACH_UNKNOWN, REACH_OWN_CODE, REACH_LIBRARIES_ONLY };

struct interned_stack {
    // Programs allocate in patterns, so the stack that was captured after this one is the best guess for next time.
    struct interned_stack *_Atomic successor;
    stack_id id;
    int32_t rank; // see call_stack_rank()
    uint16_t depth;
    _Atomic uint8_t reach; // enum stack_reach; found only for one of at least --num-callers frames
    uint32_t sites[];      // innermost first
};

// By a site's number: its run-time address plus 1, as frames have their sites, or 0 while its code is not loaded. The
// table moves as it grows, so read this after the stack that has the numbers.
extern const uint64_t *_Atomic stack_site_ends;

// `addresses` are run-time ones, at least one, and `hash` is their stack_hash_step() from 0.
struct interned_stack *stack_table_intern(const uint64_t *addresses, size_t depth, uint64_t hash);
// The same if the stack is known, and otherwise NULL. It takes no lock and uses no libc.
struct interned_stack *stack_table_find(const uint64_t *addresses, size_t depth, uint64_t hash);
// With the world stopped, as a module is unloaded: its addresses may come to mean other code.
void stack_table_forget(const struct module *module);
