// Puts the checked heap behind the allocators that take the place of libc's. Host context.
#pragma once

#include "runtime/core/call_stack.h"

// If the module holds such an allocator, hooks its entry points. Returns whether the module's own malloc and operators
// new and delete are among them, and so will never run.
bool other_allocators_take_over(struct module *module);
// With the world stopped: whether such an allocator made the block for its own use, and not for the program.
bool other_allocators_made_for_themselves(stack_id allocated);
