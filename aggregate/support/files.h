// Reading source lines, and joining and splitting paths.
#pragma once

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

// The caller frees these. The folder of a bare name is ".".
char *path_in(const char *folder, const char *name) __attribute__((returns_nonnull));
char *folder_of(const char *path) __attribute__((returns_nonnull));
