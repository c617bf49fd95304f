// Bump allocation from a list of chunks.
#include "common/arena.h"

#include <stdlib.h>

enum { CHUNK_SIZE = 256 << 10 };

struct arena_chunk {
    struct arena_chunk *next;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = align_up(size, 8);
    if (!arena->next || size > arena->left) {
        arena->left = max_u64(size, CHUNK_SIZE);
        struct arena_chunk *chunk = xcalloc(1, sizeof *chunk + arena->left);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->next = chunk->bytes;
    }
    void *object = arena->next;
    arena->next += size;
    arena->left -= size;
    return object;
}

void arena_clear(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
