// How a thread remembers the modes that it has entered (see enum mode), so that a return can end them.
#pragma once

#include "common/base.h"

// What a signal handler's return restores.
struct mode_state {
    uint64_t exit_stack_pointer;      // a return from here or above ends an MPI mode
    uint64_t unchecked_stack_pointer; // likewise MODE_UNCHECKED...
    uint32_t unchecked_return_key;    // ...which goes back to the mode in this lookup key
    uint32_t depth;
};

// What a walk of the guest's stack starts from.
struct stack_position {
    uint64_t pc, stack_pointer, frame_pointer, return_address;
};

enum { MODE_STACK_DEPTH = 64 };

struct mode_stack {
    struct {
        uint64_t exit_stack_pointer;
        uint32_t mode;
    } entries[MODE_STACK_DEPTH];    // the first `depth` of struct mode_state
    struct stack_position mpi_call; // where the program last entered MPI
};
