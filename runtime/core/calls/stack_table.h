// Interns captured stacks. Any thread, in hook or host context.
#pragma once

#include "common/map.h"
#include "runtime/core/call_stack.h"

static inline uint64_t stack_hash_step(uint64_t hash, uint64_t address)
{
    // The multiplication is off the chain from one step to the next.
    return (hash << 7 | hash >> 57) + address * 0x9e3779b97f4a7c15;
}

// `addresses` are run-time ones, and `hash` is their stack_hash_step() from 0. `recent` is the caller's own memory
// of earlier answers, which spares it the lock; it must be cleared when a module is unloaded.
stack_id stack_table_intern(struct map *recent, const uint64_t *addresses, size_t depth, uint64_t hash);
