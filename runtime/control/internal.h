// What the files of this folder share.
#pragma once

#include "common/clock.h"
#include "runtime/control/control.h"

// ---- checkpoint.c. With the world stopped.

// Replaces the checkpoint beside this process's record. A failure leaves the last one, and is noted.
void checkpoint_write(void);

// ---- lease.c

// Only a process with a service thread may hold the lease, since a writer waits until it is served.
void lease_take(void);
void lease_serve(void);
// In the child of a fork, whose descriptor stands for its parent's lease.
void lease_forget(void);

// ---- requests.c

// On the service thread: answers those that it has not seen.
void requests_serve(void);
// Those that are there now were meant for an earlier program.
void requests_skip(void);

// ---- commands.c

// Returns the answer, which the caller frees.
char *command_run(const char *name);
