// Reads a source file whole, and cuts it into lines in place.
#include "aggregate/support/files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/support/text.h"
#include "common/clock.h"

enum { MAX_SOURCE_SIZE = 64 << 20, MAX_CACHE_SIZE = 256 << 20 };

bool source_file_read(struct source_file *source, const char *path)
{
    struct stat status;
    *source = (struct source_file){0};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(source->text = read_file(path, MAX_SOURCE_SIZE, &source->size)))
        return false;
    source->modified_ns = ns_of_timespec(status.st_mtim);
    char *rest = source->text + byte_order_mark_size(source->text);
    while (rest && *rest) {
        char *line = strsep(&rest, "\n");
        if (has_suffix(line, "\r"))
            line[strlen(line) - 1] = '\0';
        *VECTOR_PUSH(&source->lines) = line;
    }
    return true;
}

bool source_file_find(struct source_file *source, const char *path, const char *folder)
{
    for (const char *tail = path; folder && tail && *tail; tail = strchr(tail + 1, '/')) {
        char *moved = path_in(folder, tail);
        bool is_read = source_file_read(source, moved);
        free(moved);
        if (is_read)
            return true;
    }
    return source_file_read(source, path);
}

void source_file_free(struct source_file *source)
{
    free(source->text);
    free(source->lines.items);
    *source = (struct source_file){0};
}

const struct source_file *source_cache_get(struct source_cache *cache, const char *path)
{
    struct source_file *source = map_get_pointer(&cache->files, (uintptr_t)path);
    if (!source) {
        if (cache->size > MAX_CACHE_SIZE)
            source_cache_clear(cache);
        source = xmalloc(sizeof *source);
        source_file_read(source, path);
        cache->size += source->size + source->lines.capacity * sizeof *source->lines.items;
        map_put(&cache->files, (uintptr_t)path, (uintptr_t)source);
    }
    return source->text ? source : NULL;
}

void source_cache_clear(struct source_cache *cache)
{
    for (size_t i = 0; i < cache->files.capacity; i++) {
        struct source_file *source = (struct source_file *)cache->files.entries[i].value;
        if (source)
            source_file_free(source);
        free(source);
    }
    map_clear(&cache->files);
    cache->size = 0;
}
