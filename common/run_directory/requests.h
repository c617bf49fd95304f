// How `mpigrind status`, `control` and `gdb` reach the ranks of a live job, through the run directory alone.
//
// A request is a private folder in records/requests, renamed into place, whose one file holds the command and the set
// of ranks. The asker then rings the doorbell. Each rank adds its answer to the folder, as a file named by its number,
// and the asker removes the folder. Ranks ignore a folder that another user can have written.
#pragma once

#include "common/run_directory/names.h"

// `mpigrind gdb` first asks for LIVE_PROGRAM, the path of the executable. It then makes a session, and sends
// LIVE_ATTACH with the patience of the session's file_pipe and the session's name.
#define LIVE_PROGRAM "gdb program"
#define LIVE_ATTACH "gdb attach"

// An answer is one of these characters and then lines for people.
enum { LIVE_DONE = '+', LIVE_REFUSED = '-' };

// The state that goes without saying beside a call.
#define LIVE_IN_MPI "in MPI"

// The lines of the answer to "status". Any may be empty.
enum live_status_line { STATUS_STATE, STATUS_CALL, STATUS_PLACE, STATUS_ERRORS, STATUS_WARNINGS, STATUS_LINE_COUNT };

// ---- The asker

// `ranks` is a set, or NULL for all. On failure it returns false and sets errno.
bool request_post(const char *directory, const char *command, const char *ranks, struct run_path *request);
// The ranks that have answered, as decimal names. Listing costs one operation for all ranks.
name_list request_answerers(struct run_path request);
// The caller frees it.
char *request_read_answer(struct run_path request, long rank);
void request_withdraw(struct run_path request);

// ---- A rank

// The names of the requests that are there, in the order of asking.
name_list requests_waiting(const char *directory);
// The command, which the caller frees; or NULL if the request is not for this rank, or is not the owner's.
char *request_read(const char *directory, const char *name, long rank);
void request_answer(const char *directory, const char *name, long rank, const char *answer);

// ---- A GDB session: a private folder that holds the two files of a file_pipe

enum session_end { SESSION_RELAY, SESSION_RANK };

// For the relay. On failure it returns false and sets errno.
bool session_make(const char *directory, struct run_path *session);
// For the rank. It returns false unless the session is the owner's.
bool session_find(const char *directory, const char *name, struct run_path *session);
// Opens the files that this end reads and writes. A descriptor is -1 if that fails.
void session_open(struct run_path session, enum session_end end, int *in, int *out);
void session_remove(struct run_path session);
