// Finds a thread's frames from the guest's unwind tables, for when the trace has not followed its calls.
#pragma once

#include "runtime/core/thread.h"

// Replaces all the thread's shadow stacks by at most `limit` of the frames that it is running in, from the innermost.
// Inside MPI, that is the program's call of it. Frames that made a tail call are gone, and so are those beyond code
// with no unwind table. Hook or host context, on the thread itself or with the world stopped, and with no observer.
void unwind_shadow_stack(struct thread *thread, size_t limit);

// With the world stopped, when a module is unloaded.
void unwind_forget_tables(void);
