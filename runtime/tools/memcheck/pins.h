// Heap blocks that an MPI window exposes, and that the program therefore may not release. See memcheck_pin_block().
#pragma once

#include "runtime/core/call_stack.h"

// The call at `stack` is releasing the block at `start`: reports that if it is pinned. Hook context.
void pins_check_release(struct thread *thread, uint64_t start, stack_id stack);
