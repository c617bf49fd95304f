// A launcher kills every rank when one fails, so a rank that is about to fail first has the others save their counts.
//
// It makes the folder records/failing and rings the doorbell. Each rank adds a file there once its results are safe.
// Only the rank that made the folder looks at those files, and it adds one more when all are there. Any other failing
// rank waits for that one, so the work for a rank does not grow with the job even when all of them abort.
#pragma once

#include <signal.h>

#include "common/run_directory/names.h"

enum {
    FAILURE_WAIT_MS = 5000,
    // A rank that is about to call MPI_Abort sends this to its supervisor, to have the summary printed first.
    SUMMARY_SIGNAL = SIGURG,
};

// Tells every rank that the job is about to end, and waits until their results are safe or for FAILURE_WAIT_MS. The
// caller's own results must be safe already.
void failure_warn_others(const char *directory, long rank, long size);
bool failure_is_announced(const char *directory);
// This rank's results are safe. It does nothing unless a failure has been announced.
void failure_acknowledge(const char *directory, long rank);
