// What the memory checker keeps for each thread.
#pragma once

#include "runtime/core/call_stack.h"

// An access to a page that the guest mapped with no permissions. Guard pages are touched on purpose, so it is
// reported only if it then ends the process.
struct guarded_access {
    uint64_t address, size;
    stack_id stack;
    bool is_write;
};

// The latest call of a replacement operator or malloc: see replacements.c.
struct replacement_call {
    uint64_t function, released;
    uint64_t size;            // of an operator new or malloc
    unsigned operator_family; // of the replacement that has led to this one, or 0
    bool is_operator;
    bool is_active;     // it may still be running
    bool has_forwarded; // it has called the allocator
};

struct memcheck_thread {
    struct heap_arena *arena;
    struct replacement_call replacement;
    struct guarded_access guarded_access;
    struct frame_origins *frame_origins; // with --track-origins
    struct value_flow *value_flow;       // with --track-origins=all
    struct state_before *state_before;   // see retries.c
    uint64_t thrown_at;                  // the stack pointer where the exception in flight began
};

THREAD_STATE(struct memcheck_thread, memcheck_of);
