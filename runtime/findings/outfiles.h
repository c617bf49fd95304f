// Where a process's log, XML and record go: their names, and who owns the rank's files across fork and exec.
// Output for a file that is not open waits in memory. The caller holds output_lock().
#pragma once

#include "common/run_directory/files.h"

enum outfile_id { OUTFILE_LOG, OUTFILE_XML, OUTFILE_RECORD, OUTFILE_COUNT };

// Opens this process's files, if it has any. `state` is what outfiles_save() gave before an exec, or NULL. Returns
// true if the files carry on from before that exec.
bool outfiles_start(const char *state);
// The state, as text that the caller frees.
char *outfiles_save(void);
// In the child of a fork: leaves the parent's files alone, and starts anew with none.
void outfiles_forked(void);
// The rank's first working directory, which relative names in options refer to.
const char *outfiles_start_folder(void);

// These give the process files of its own, unless it has them.
void outfile_open(enum outfile_id id);
void outfiles_open_all(void);
// The process has nothing to report, so its files go.
void outfiles_remove_all(void);

// ---- main_process.c

// Whether this is the rank's main process, as things stand.
bool outfiles_hold_rank(void);
// These take over the rank's files if they are due to this process.
void outfiles_claim_for_program(bool follows_exec);
void outfiles_claim_for_mpi(void);
// Gives the process the number that MPI has for it, in process.options too.
void outfiles_renumber(long rank, long size);

// ---- Writing

void outfile_append(enum outfile_id id, const void *bytes, size_t size);
// The size of the file, or 0 unless it is still in place and holds all that was appended.
uint64_t outfile_whole_size(enum outfile_id id);
// NULL if it is not a file of its own.
const char *outfile_path(enum outfile_id id);
// Whether its file lacks something because a write failed.
bool outfile_is_behind(enum outfile_id id);
// The record's path with another suffix. There must be a record.
struct run_path outfiles_beside_record(const char *suffix);

// Flushes the record, so that another host can read it. If it has been removed it moves to the spare directory, and
// with `is_final` also if it lacks anything. Returns whether it is whole.
bool outfiles_secure_record(bool is_final);

// A failure to open or write that has not been taken yet, as a line that the caller frees; or NULL.
char *outfiles_take_failure(void);
// Writes to stderr, unless the guest has put another file in its place.
void outfiles_tell_user(const char *text, size_t size);
// At the end of the process: shows on stderr the part of the log that could not be written, or with `shows_all` the
// whole of it.
void outfiles_rescue_log(bool shows_all);
