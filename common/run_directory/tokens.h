// Things that only one process of a run may have, on any host: a log's name, or the role of a rank's main process.
#pragma once

#include "common/run_directory/names.h"

// Returns false if another process took it first. Where nothing can be written, everybody gets it.
bool token_take(const char *directory, const char *name);
bool token_is_taken(const char *directory, const char *name);

// Held while a process renames the files of a rank. A holder that is killed delays the next one by some seconds.
void rank_files_lock(const char *directory, long rank);
void rank_files_unlock(const char *directory, long rank);
