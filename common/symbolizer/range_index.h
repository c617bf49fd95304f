// Address ranges, which may overlap, sorted once and then searched. Empty when zeroed.
#pragma once

#include "common/base.h"

struct range {
    uint64_t start, end;
    uint64_t reach; // the greatest end among this range and those before it
    size_t item;
};

struct range_index {
    VECTOR(struct range) ranges;
};

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t item);
// Call it after the last addition. Equal starts keep the order in which they were added.
void range_index_sort(struct range_index *index);
// The last range that starts at or before the address, or NULL.
const struct range *range_index_before(const struct range_index *index, uint64_t address);
// The last range that holds the address, or NULL.
const struct range *range_index_find(const struct range_index *index, uint64_t address);
void range_index_clear(struct range_index *index);
