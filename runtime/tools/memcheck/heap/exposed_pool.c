// The unused pages that may not go back to the kernel. See exposure.h.
//
// Neighbouring runs are merged, the best fit is taken, and a run that is too short grows in place if it can. So
// buffers of ever new sizes use the same pages again, as they would in a heap that only moves its break upwards.
#include <string.h>

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/heap/exposure.h"

struct page_run {
    uint64_t start, size;
};

static VECTOR(struct page_run) runs; // by address

static void erase(struct page_run *run)
{
    memmove(run, run + 1, (runs.items + --runs.count - run) * sizeof *run);
}

static void merge_with_next(struct page_run *run)
{
    if (run + 1 < runs.items + runs.count && run->start + run->size == run[1].start) {
        run->size += run[1].size;
        erase(run + 1);
    }
}

void exposed_pool_add(uint64_t start, uint64_t size)
{
    exposure_forget_recent();
    size_t index = runs.count;
    (void)VECTOR_PUSH(&runs);
    for (; index && runs.items[index - 1].start > start; index--)
        runs.items[index] = runs.items[index - 1];
    runs.items[index] = (struct page_run){start, size};
    merge_with_next(&runs.items[index]);
    if (index)
        merge_with_next(&runs.items[index - 1]);
}

static uint64_t cut(struct page_run *run, uint64_t size)
{
    uint64_t start = run->start;
    *run = (struct page_run){start + size, run->size - size};
    if (!run->size)
        erase(run);
    return start;
}

uint64_t exposed_pool_take(uint64_t size)
{
    struct page_run *best = NULL;
    for (size_t i = 0; i < runs.count; i++)
        if (runs.items[i].size >= size && (!best || runs.items[i].size < best->size))
            best = &runs.items[i];
    return best ? cut(best, size) : 0;
}

uint64_t exposed_pool_take_extended(uint64_t size, uint64_t *exposed_size)
{
    uint64_t start = exposed_pool_take(size);
    *exposed_size = start ? size : 0;
    if (start || !runs.count)
        return start;
    struct page_run *longest = NULL;
    for (struct page_run *run = runs.items; run < runs.items + runs.count; run++)
        if ((!longest || run->size > longest->size) && space_is_free(run->start + run->size, run->start + size))
            longest = run;
    if (!longest || !space_allocate_at(longest->start + longest->size, size - longest->size))
        return space_allocate_apart(size); // where it can grow next time
    *exposed_size = longest->size;
    return cut(longest, longest->size);
}
