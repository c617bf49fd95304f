// Binary search over sorted ranges, stepping back only while an earlier range can still reach the address.
#include "common/symbolizer/range_index.h"

#include <stdlib.h>

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t item)
{
    *VECTOR_PUSH(&index->ranges) = (struct range){.start = start, .end = end, .item = item};
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

void range_index_sort(struct range_index *index)
{
    if (index->ranges.count)
        qsort(index->ranges.items, index->ranges.count, sizeof(struct range), compare_ranges);
    uint64_t reach = 0;
    for (size_t i = 0; i < index->ranges.count; i++) {
        reach = max_u64(reach, index->ranges.items[i].end);
        index->ranges.items[i].reach = reach;
    }
}

const struct range *range_index_before(const struct range_index *index, uint64_t address)
{
    size_t low = 0;
    size_t high = index->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &index->ranges.items[low - 1] : NULL;
}

const struct range *range_index_find(const struct range_index *index, uint64_t address)
{
    const struct range *range = range_index_before(index, address);
    if (!range || range->reach <= address)
        return NULL;
    while (range->end <= address)
        range--;
    return range;
}

void range_index_clear(struct range_index *index)
{
    free(index->ranges.items);
    *index = (struct range_index){0};
}
