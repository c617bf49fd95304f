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
