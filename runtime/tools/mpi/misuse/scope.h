// Buffers and window memory on the stack, whose function may return while MPI still uses them. Nothing happens to MPI
// when it does, so that shows at the beginning of a later call.
#pragma once

#include "runtime/tools/mpi/state.h"

struct operation;

// The call of a function whose frame holds an address. It is nothing when zeroed.
struct local_scope {
    uint32_t thread;                  // its number
    uint64_t function, frame_address; // 0 if they are not known
};

// Nothing, unless the address is on the calling thread's stack.
struct local_scope scope_of(const struct mpi_frame *frame, uint64_t address);
// Whether that function has returned since. A new call of it at the same depth looks like the old one.
bool scope_has_ended(const struct mpi_frame *frame, struct local_scope scope, uint64_t address);
// Reports an active operation whose buffer's scope has ended. NULL is allowed.
void scope_check_operation(const struct mpi_frame *frame, struct operation *operation);
