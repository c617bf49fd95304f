// Bump allocation of objects that are all freed together. Empty when zeroed. It takes no lock.
#pragma once

#include "common/base.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
    bool wants_huge_pages; // once it is large: see xcalloc_table()
};

// Zeroed and 8-byte aligned; valid until arena_clear().
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void arena_clear(struct arena *arena);
