// Raises the `allocated` event for each heap block that the program gets. A tool that listens to that event lists
// allocations_tool among its needs.
#pragma once

#include "runtime/core/call_stack.h"

extern const struct tool allocations_tool;

// During the `allocated` event, for a tool that listens to `released` too: the block's allocation stack.
stack_id allocations_stack(const struct thread *thread);

// For a tool that replaces the allocator, from its `start`: the tool will announce each block itself.
void allocations_take_over(void);
// In the hook of an allocator: the innermost call, or its callers, have been given this block.
void allocations_announce(struct thread *thread, uint64_t start, uint64_t size);
