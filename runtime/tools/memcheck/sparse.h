// An array as large as the address space, of which only the parts in use take memory. It starts as zeros, takes no
// lock and calls nothing in libc, so it serves in any context.
#pragma once

#include "common/base.h"

#define SPARSE_SIZE (1ULL << 48)

struct sparse {
    uint64_t *directories[SPARSE_SIZE >> 32];
};

// Offsets are in bytes and below SPARSE_SIZE. Those of words, and the ends of ranges, are multiples of 4.
uint32_t sparse_word(const struct sparse *array, uint64_t offset);
void sparse_set_word(struct sparse *array, uint64_t offset, uint32_t word);
// Long runs of one word take no memory.
void sparse_fill(struct sparse *array, uint64_t start, uint64_t end, uint32_t word);
// The offset of the first word that differs from the one at `start`, or `end`.
uint64_t sparse_run_end(const struct sparse *array, uint64_t start, uint64_t end);
uint8_t *sparse_byte(struct sparse *array, uint64_t offset);
