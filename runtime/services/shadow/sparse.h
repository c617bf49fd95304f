// An array as large as the address space, of which only the parts in use take memory. It starts as zeros, takes no
// lock and calls nothing in libc, so it serves in any context.
#pragma once

#include "common/base.h"

#define SPARSE_SIZE (1ULL << 48)

enum { SPARSE_LEAF_SIZE = 1 << 16 };

// Two levels of tables above the leaves. A directory entry is 0, a leaf's address, or an odd number whose upper half
// is the word that the whole leaf repeats.
struct sparse {
    uint64_t *directories[SPARSE_SIZE >> 32];
};

static inline bool sparse_is_leaf(uint64_t entry)
{
    return entry && !(entry & 1);
}

static inline uint64_t sparse_entry(const struct sparse *array, uint64_t offset)
{
    const uint64_t *directory = __atomic_load_n(&array->directories[offset >> 32], __ATOMIC_ACQUIRE);
    return directory ? __atomic_load_n(&directory[(uint32_t)offset / SPARSE_LEAF_SIZE], __ATOMIC_ACQUIRE) : 0;
}

// Offsets are in bytes and below SPARSE_SIZE. Those of words, and the ends of ranges, are multiples of 4.
static inline uint32_t sparse_word(const struct sparse *array, uint64_t offset)
{
    uint64_t entry = sparse_entry(array, offset);
    return sparse_is_leaf(entry) ? *(const uint32_t *)(entry + offset % SPARSE_LEAF_SIZE) : entry >> 32;
}

void sparse_set_word(struct sparse *array, uint64_t offset, uint32_t word);
// Long runs of one word take no memory.
void sparse_fill(struct sparse *array, uint64_t start, uint64_t end, uint32_t word);
// The offset of the first word that differs from the one at `start`, or `end`.
uint64_t sparse_run_end(const struct sparse *array, uint64_t start, uint64_t end);
uint8_t *sparse_byte(struct sparse *array, uint64_t offset);
