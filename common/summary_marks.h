// Where the site's launcher came first, the mpigrinds beside the ranks agree by these files in the records folder on
// which of them prints the summary. A rank that is about to call MPI_Abort, which gets them all killed, sends its own
// mpigrind SUMMARY_SIGNAL and waits for that first.
#pragma once

#include <signal.h>

#define FAILING_FOLDER "failing" // some rank is about to bring the job down
#define MARK_SUMMARY_BEGUN "summary-begun"
#define MARK_SUMMARY_DONE "summary-done"

enum { SUMMARY_SIGNAL = SIGURG, SUMMARY_SECONDS = 120 };

// How long a failing rank waits for the others to save their counts.
enum { FAILURE_WAIT_MS = 5000 };
