// Hands each input to the target as a file, and replaces the arena by one whose overruns a sanitizer can see.
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers/arena.h"

void fuzz_fail(const char *condition)
{
    fprintf(stderr, "this does not hold: %s\n", condition);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int descriptor = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(descriptor >= 0 && write(descriptor, bytes, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    fuzz_one(bytes, size, path);
    close(descriptor);
    return 0;
}

struct arena_chunk {
    struct arena_chunk *next;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk = xcalloc(1, sizeof *chunk + size);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void arena_clear(struct arena *arena)
{
    for (struct arena_chunk *chunk; (chunk = arena->chunks); free(chunk))
        arena->chunks = chunk->next;
}
