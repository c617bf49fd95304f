// What the files of this folder share.
#pragma once

#include "common/clock.h"
#include "runtime/control/control.h"

// ---- checkpoint.c. With the world stopped.

// Replaces the checkpoint beside this process's record. A failure leaves the last one, and is noted.
void checkpoint_write(void);
// The record has ended, and needs it no more unless the disk was full.
void checkpoint_remove(void);

// ---- failure.c

// Tells every rank that the job is about to end.
void failure_announce(void);
// Asks the file system.
bool failure_is_announced(void);
// This rank's results are safe. Does nothing unless a failure has been announced.
void failure_acknowledge(void);
// Until every rank's are, or for FAILURE_WAIT_MS.
void failure_wait(void);
// Has the mpigrind beside this rank, if there is one, print the summary, and waits a bounded time for that.
void failure_await_summary(void);

// ---- doorbell.c

enum { DOORBELL_POLL_MS = 250 };

// Returns how often it has rung already.
uint64_t doorbell_start(void);
// From now on the ranks of this host share one look at it every DOORBELL_POLL_MS.
void doorbell_share(void);

// ---- requests.c

// Whether only this process's user can have written in the folder.
bool is_from_owner(const char *folder);
// On the service thread: answers those that it has not seen.
void requests_serve(void);
// Those that are there now were meant for an earlier program.
void requests_skip(void);

// ---- commands.c

// Returns the answer, which the caller frees.
char *command_run(const char *name);
