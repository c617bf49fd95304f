// Reading the lines of source files.
#pragma once

#include "common/containers/map.h"
#include "common/files.h"

// The lines of a text file, without their endings or a byte-order mark. Line N is lines.items[N - 1].
struct source_file {
    char *text;
    VECTOR(char *) lines;
    size_t size;
    uint64_t modified_ns;
};

bool source_file_read(struct source_file *source, const char *path);
// Looks first in `folder`, which may be NULL, for the longest tail of the path that exists there.
bool source_file_find(struct source_file *source, const char *path, const char *folder);
void source_file_free(struct source_file *source);

// Files that have been read, so that many findings in one file cost one reading. Empty when zeroed.
struct source_cache {
    struct map files; // by the address of the path
    size_t size;      // of them all, in bytes
};

// `path` must be interned. Returns NULL if the file cannot be read; otherwise the result lasts until the next call.
const struct source_file *source_cache_get(struct source_cache *cache, const char *path);
void source_cache_clear(struct source_cache *cache);
