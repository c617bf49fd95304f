// Where a merge goes, and what becomes of the result that is there already.
//
// The run.h5 of a run directory never gets poorer. A rank whose files have lost something keeps what the earlier file
// has for it, and the others are read again. Where the two cannot be joined without loss, the earlier file stays
// beside the new one as run.h5.old.
#pragma once

#include "aggregate/merge/inputs.h"
#include "aggregate/query/run.h"

// Merges the inputs into DIRECTORY/run.h5. *is_written is false if the file was left as it was.
bool update_run_file(struct inputs *inputs, const char *directory, bool show_progress, bool *is_written, char **error);
// The same, and opens the result. If the directory cannot take it, a scratch file does, and *unstored is the reason,
// which the caller frees. `world_size` may be 0.
bool run_open_merged(struct run *run, struct inputs *inputs, size_t world_size, const char *directory,
                     bool show_progress, char **unstored, char **error);
// Merges the inputs into a path that the user named. It is simply replaced, unless it is the run.h5 of a directory that
// holds some of them. Inputs are listed by their paths from `origin`.
bool merge_to_named_file(struct inputs *inputs, const char *origin, const char *path, bool show_progress,
                         bool *is_written, char **error);
