// Finds a copy of a handle that is used after its object was freed. Libraries seldom notice, since the object's memory
// is still there.
#pragma once

#include "runtime/tools/mpi/state.h"

// The program has given up its last reference to an object that it made; and the library has given a handle out.
void freed_handles_add(enum handle_kind kind, int64_t value, stack_id made_at);
void freed_handles_forget(enum handle_kind kind, int64_t value);

// Where the object of a freed handle was made, or 0 if the handle may be in use.
stack_id freed_handle_origin(const struct mpi_frame *frame, enum handle_kind kind, int64_t value);
// After the call's action has read its requests. It holds its finding.
void freed_handles_check(struct mpi_frame *frame);
