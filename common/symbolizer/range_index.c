// Binary search over sorted ranges, stepping back only while an earlier range can still reach the address.
#include "common/symbolizer/range_index.h"

#include <stdlib.h>

#include "common/search.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t item)
{
    *VECTOR_PUSH(&index->ranges) = (struct range){.start = start, .end = end, .item = item};
}

// One pass of a radix sort, which keeps the order of equal digits.
static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t places[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

// A large library has tens of thousands of symbols, and qsort() would take longer than all the lookups.
static void sort_by_start(struct range_index *index)
{
    size_t count = index->ranges.count;
    uint64_t differing_bits = 0;
    for (size_t i = 0; i < count; i++)
        differing_bits |= index->ranges.items[i].start ^ index->ranges.items[0].start;
    struct range *spare = xmalloc(count * sizeof *spare);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing_bits >> shift) % DIGITS == 0)
            continue;
        struct range *unsorted = index->ranges.items;
        sort_by_digit(unsorted, spare, count, shift);
        index->ranges.items = spare;
        index->ranges.capacity = count;
        spare = unsorted;
    }
    free(spare);
}

void range_index_sort(struct range_index *index)
{
    sort_by_start(index);
    uint64_t reach = 0;
    for (size_t i = 0; i < index->ranges.count; i++) {
        reach = max_u64(reach, index->ranges.items[i].end);
        index->ranges.items[i].reach = reach;
    }
}

const struct range *range_index_before(const struct range_index *index, uint64_t address)
{
    size_t low = 0;
    LOWER_BOUND(low, index->ranges.count, index->ranges.items[low].start <= address);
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
