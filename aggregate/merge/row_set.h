// Distinct rows of one size, numbered in the order of their coming. Empty when zeroed, but for `words`.
#pragma once

#include "common/base.h"

struct row_set {
    size_t words; // in a row
    uint64_t *rows;
    size_t count, capacity;
    uint32_t *slots; // a hash table of twice the capacity, with 1 + the number of a row
    size_t expected; // the row after the one that was last asked for
};

// The number of a row, which is added if it is new. Rows are compared as bytes.
size_t row_set_add(struct row_set *set, const void *row);
void row_set_free(struct row_set *set);

// Valid until a row is added.
static inline const void *row_set_at(const struct row_set *set, size_t number)
{
    return set->rows + number * set->words;
}
