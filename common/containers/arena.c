// Bump allocation from a list of chunks.
#include "common/containers/arena.h"

#include <stdlib.h>

enum { FIRST_CHUNK_SIZE = 4 << 10, LARGEST_CHUNK_SIZE = 256 << 10 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t size; // with this header
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = align_up(size, 8);
    if (!arena->next || size > arena->left) {
        size_t largest = arena->wants_huge_pages ? HUGE_PAGE_SIZE : LARGEST_CHUNK_SIZE;
        size_t usual = arena->chunks ? min_u64(2 * arena->chunks->size, largest) : FIRST_CHUNK_SIZE;
        size_t chunk_size = max_u64(sizeof(struct arena_chunk) + size, usual);
        struct arena_chunk *chunk = xcalloc_table(1, chunk_size);
        chunk->next = arena->chunks;
        chunk->size = chunk_size;
        arena->left = chunk_size - sizeof *chunk;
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
    *arena = (struct arena){.wants_huge_pages = arena->wants_huge_pages};
}
