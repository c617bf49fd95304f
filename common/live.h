// How `mpigrind status` and `mpigrind control` reach the ranks of a live job, through the run directory alone.
//
// A request is a folder in LIVE_REQUESTS, renamed into place, whose LIVE_COMMAND file holds the command and the set
// of ranks, a line each. The asker then makes LIVE_DOORBELL one byte longer, which is all that idle ranks poll. Each
// rank adds its answer to the folder, as a file named by its number, and the asker removes the folder.
#pragma once

#include "common/formats/record.h"

#define LIVE_DOORBELL "/" RECORD_FOLDER "/doorbell"
#define LIVE_REQUESTS "/" RECORD_FOLDER "/requests"
#define LIVE_COMMAND "command"

// `mpigrind gdb` first asks for LIVE_PROGRAM, the path of the executable. It then makes a folder in LIVE_REQUESTS
// that holds the two files of a file_pipe, and sends LIVE_ATTACH with the pipe's patience and the folder's name.
#define LIVE_PROGRAM "gdb program"
#define LIVE_ATTACH "gdb attach"
#define LIVE_SESSION_PREFIX ".gdb-"
#define LIVE_FROM_GDB "from-gdb"
#define LIVE_TO_GDB "to-gdb"

// An answer is one of these characters and then lines for people.
enum { LIVE_DONE = '+', LIVE_REFUSED = '-' };

// The state that goes without saying beside a call.
#define LIVE_IN_MPI "in MPI"

// The lines of the answer to "status". Any may be empty.
enum live_status_line { STATUS_STATE, STATUS_CALL, STATUS_PLACE, STATUS_ERRORS, STATUS_WARNINGS, STATUS_LINE_COUNT };
