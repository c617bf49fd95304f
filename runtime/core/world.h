// The list of guest threads, and their side of stopping the world (see world_stop() in thread.h). Host context.
#pragma once

#include "runtime/core/engine.h"

// On the thread itself, while its parent waits for it without resting, so that no stop can complete meanwhile.
void world_join(struct thread *thread);
// Calls `farewell` and takes the thread off the list. Returns false, and does neither, for the last thread.
bool world_leave(struct thread *thread, void (*farewell)(struct thread *thread));
// In the child of a fork made with the world stopped: forgets the other threads, and resumes.
void world_forked(struct thread *thread);

// Between these, the thread counts as stopped. It must touch nothing that a stopped world may change.
void world_rest(struct thread *thread);
void world_wake(struct thread *thread);

// Whether another thread is waiting for the rest to stop; and stopping for it.
bool world_is_stopping(void);
void world_yield(struct thread *thread);
