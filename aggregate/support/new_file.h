// Writing files that appear complete or not at all. A file is written as a draft beside its place, flushed to disk, and
// then renamed. A fatal signal removes the draft; after SIGKILL, the next process that writes in that folder does.
#pragma once

#include <stdio.h>

#include "common/base.h"

// Only one may be open at a time. After a failure, nothing is left to discard.
struct new_file {
    char *folder, *name, *draft_name; // all NULL if it is written directly
    char *path;                       // as messages give it
    char *draft;                      // a path that leads to the draft itself, whatever happens to its name
    int descriptor;
    bool is_in_run_directory;
    FILE *stream;
};

// These make the empty draft, for the caller to open as file->draft.
// A path that the user named, which may be a link of their own.
bool new_file_reserve(struct new_file *file, const char *path, char **error);
// A name in a run directory, which must be this user's. A link there is replaced, never followed. If the name is in
// a folder of the directory, whoever removes that folder removes the abandoned drafts.
bool new_file_reserve_in_run(struct new_file *file, const char *directory, const char *name, char **error);
// A private file in TMPDIR, which is only ever discarded.
bool new_file_reserve_scratch(struct new_file *file, char **error);

// Opens file->stream. NULL or "-" means stdout; that, a device or a pipe is written directly.
bool new_file_open(struct new_file *file, const char *path, char **error);
// Either one closes the stream and frees the rest.
bool new_file_commit(struct new_file *file, char **error);
void new_file_discard(struct new_file *file);

// Removes this user's drafts whose writers have died.
void remove_abandoned_drafts(const char *folder);
