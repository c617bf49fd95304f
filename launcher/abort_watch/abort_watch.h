// What mpigrind shares with the library that it preloads into a rank that runs natively. Before MPI_Abort, the library
// adds the failure to the rank's record, sends SUMMARY_SIGNAL, and waits until the record grows again.
#pragma once

#define ABORT_WATCH_LIBRARY "abort-watch.so"
#define ABORT_WATCH_VARIABLE "MPIGRIND_ABORT_WATCH" // "PID:RECORD": whom to signal, and the record's path
