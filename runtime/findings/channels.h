// Where a process's log, XML and record go: their names, and who owns the rank's files across fork and exec.
// The caller holds output_lock().
#pragma once

#include "common/base.h"

enum channel_id { CHANNEL_LOG, CHANNEL_XML, CHANNEL_RECORD, CHANNEL_COUNT };

// Opens this process's files, if it has any. `state` is what channels_save() gave before an exec, or NULL. Returns
// true if the files carry on from before that exec.
bool channels_start(const char *state);
// The state, as text that the caller frees.
char *channels_save(void);
// In the child of a fork: leaves the parent's files alone, and starts anew.
void channels_forked(void);
// Takes over the rank's files. If another process of the rank has done so, this one gets files of its own instead.
void channels_claim_rank(void);

// Whether anyone will see this process's output, as things stand.
bool channels_are_kept(void);
bool channels_hold_rank(void);
// The rank's first working directory, which relative names in options refer to.
const char *channels_start_folder(void);

void channel_append(enum channel_id id, const void *bytes, size_t size);
// The size of the file, or 0 unless it is still in place and holds all that was appended.
uint64_t channel_whole_size(enum channel_id id);
// NULL if it is not a file of its own.
const char *channel_path(enum channel_id id);

// A failure to open or write that has not been taken yet, as a line that the caller frees; or NULL.
char *channels_take_failure(void);
// Writes to stderr, unless the guest has put another file in its place.
void channels_tell_user(const char *text, size_t size);
// At the end of the process: shows on stderr the part of the log that could not be written.
void channels_rescue_log(void);
