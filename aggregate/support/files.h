// Reading source lines, and writing files that appear complete or not at all.
#pragma once

#include <stdio.h>

#include "common/files.h"

// The lines of a text file, without their endings or a byte-order mark. Line N is lines.items[N - 1].
struct source_file {
    char *text;
    VECTOR(char *) lines;
    uint64_t modified_ns;
};

bool source_file_read(struct source_file *source, const char *path);
void source_file_free(struct source_file *source);
// Whether a source path is the system's rather than the user's.
bool is_system_source(const char *path);

// Written under a temporary name, which a fatal signal removes. Only one may be open at a time.
struct new_file {
    char *path, *temporary_path;
    FILE *stream;
};

// Makes the empty temporary file, for the caller to open.
bool new_file_reserve(struct new_file *file, const char *path, char **error);
// Opens file->stream. NULL or "-" means stdout; that, a device or a pipe is written directly.
bool new_file_open(struct new_file *file, const char *path, char **error);
// Either one closes the stream and frees the rest.
bool new_file_commit(struct new_file *file, char **error);
void new_file_discard(struct new_file *file);
