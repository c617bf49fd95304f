// Reading the lines of source files.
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
