// Frames that are left with no epilogue. Host context, unless a function says lean.
#pragma once

#include "runtime/core/tool.h"

// The stack pointer has risen from `start` to `end`. Lean.
void unwinding_abandon(struct thread *thread, uint64_t start, uint64_t end);
// Marks the part of the stack that is next to be used, so that a stray index into it is seen.
void unwinding_first_thread_started(struct thread *thread);
void unwinding_module_loaded(const struct module *module, bool is_libc);
