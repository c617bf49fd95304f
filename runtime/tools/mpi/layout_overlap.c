// Whether a datatype covers a byte twice. Regular layouts are cleared by their strides, and the rest by sorting runs.
#include <stdlib.h>

#include "runtime/tools/mpi/layout.h"

typedef VECTOR(struct extent) run_list;

// Offsets may be negative, so runs are collected around this address.
static const uint64_t middle = UINT64_C(1) << 63;

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

// True if the parts of one element lie in rising order, and so do the copies within each, or in falling order.
static bool is_in_order(struct layout *layout)
{
    int64_t end = INT64_MIN;
    for (size_t i = 0; !layout->disjoint_count && i < layout->parts.count; i++) {
        const struct layout_part *part = &layout->parts.items[i];
        int64_t low = part->inner ? part->inner->low : 0,
                high = part->inner ? part->inner->high : (int64_t)part->length;
        int64_t reach = (int64_t)(part->count - 1) * part->stride;
        if ((part->count > 1 && magnitude(part->stride) < (uint64_t)(high - low)) ||
            part->offset + low + (reach < 0 ? reach : 0) < end || (part->inner && !is_in_order(part->inner)))
            return false;
        end = part->offset + high + (reach < 0 ? 0 : reach);
    }
    layout->disjoint_count = max_u64(layout->disjoint_count, 1);
    return true;
}

// How many elements fit side by side between the copies of the first, as the columns of a matrix do.
static uint64_t interleaved_count(const struct layout *layout)
{
    const struct layout_part *part = layout->parts.items;
    uint64_t step = magnitude(layout->extent);
    bool is_column = layout->parts.count == 1 && !part->inner && step && part->length <= step;
    return is_column ? magnitude(part->stride) / step : 0;
}

static bool collect_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    run_list *runs = context;
    *VECTOR_PUSH(runs) = (struct extent){start, start + length};
    return runs->count < MOST_SORTED_RUNS;
}

static int compare_starts(const void *left, const void *right)
{
    uint64_t a = ((const struct extent *)left)->start, b = ((const struct extent *)right)->start;
    return (a > b) - (a < b);
}

bool extents_overlap(struct extent *extents, size_t count, uint64_t *address)
{
    size_t next = 1;
    while (next < count && extents[next].start >= extents[next - 1].end)
        next++;
    if (next >= count)
        return false;
    qsort(extents, count, sizeof *extents, compare_starts);
    for (next = 1; next < count; next++) {
        if (extents[next].start < extents[next - 1].end) {
            *address = extents[next].start;
            return true;
        }
    }
    return false;
}

static bool sorted_runs_overlap(const struct layout *layout, uint64_t count, int64_t *offset)
{
    run_list runs = {0};
    uint64_t address;
    layout_walk(layout, middle, count, collect_run, &runs);
    bool overlaps = extents_overlap(runs.items, runs.count, &address);
    if (overlaps)
        *offset = (int64_t)(address - middle);
    free(runs.items);
    return overlaps;
}

bool layout_overlaps_itself(struct layout *layout, uint64_t count, int64_t *offset)
{
    if (count <= layout->disjoint_count || !layout->parts.count)
        return false;
    // Elements that are further apart than this cannot meet, so more of them show nothing new.
    uint64_t width = layout->high - layout->low, step = magnitude(layout->extent);
    uint64_t telling_count = step ? (width + step - 1) / step : 2, tried = min_u64(count, telling_count);
    bool is_regular = is_in_order(layout) && (tried == 1 || tried <= interleaved_count(layout));
    if (!is_regular && sorted_runs_overlap(layout, tried, offset))
        return true;
    layout->disjoint_count = tried == telling_count ? UINT64_MAX : tried;
    return false;
}
