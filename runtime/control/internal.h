// What the files of this folder share.
#pragma once

#include "common/base.h"

uint64_t control_now_ms(void);

// ---- checkpoint.c. With the world stopped.

// Replaces the checkpoint beside this process's record. A failure leaves the last one, and is noted.
void checkpoint_write(void);
// The record has ended, and needs it no more.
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

enum { FAILURE_POLL_MS = 250, FAILURE_WAIT_MS = 5000 };

// ---- host_watch.c

void host_watch_start(void);
// As failure_is_announced(), but the ranks of a host share one look at the file system every FAILURE_POLL_MS.
bool host_watch_sees_failure(void);
