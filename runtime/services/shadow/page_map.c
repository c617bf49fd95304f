// Changing and walking a page map.
#include "runtime/services/shadow/page_map.h"

static uint64_t run_end(const struct sparse *array, uint64_t unit, uint64_t start, uint64_t end)
{
    uint64_t stop = sparse_run_end(array, page_map_slot(start, unit), page_map_slot(align_up(end, unit), unit));
    return min_u64(end, stop / sizeof(uint32_t) * unit);
}

static void fill(struct sparse *array, uint64_t unit, uint64_t start, uint64_t end, uint32_t word)
{
    sparse_fill(array, page_map_slot(start, unit), page_map_slot(end, unit), word);
}

void page_map_set(struct page_map *map, uint64_t start, uint64_t end, uint32_t number)
{
    uint64_t first = min_u64(align_up(start, PAGE_MAP_GROUP), end);
    uint64_t last = max_u64(align_down(end, PAGE_MAP_GROUP), first);
    fill(&map->pages, PAGE_MAP_GRANULE, start, first, number + 1);
    fill(&map->pages, PAGE_MAP_GRANULE, last, end, number + 1);
    // In this order, a lookup sees the old number or the new one. Zeros that are there already are not written again,
    // which would take memory.
    fill(&map->groups, PAGE_MAP_GROUP, first, last, number);
    for (uint64_t stop; first < last; first = stop) {
        stop = run_end(&map->pages, PAGE_MAP_GRANULE, first, last);
        if (sparse_word(&map->pages, page_map_slot(first, PAGE_MAP_GRANULE)))
            fill(&map->pages, PAGE_MAP_GRANULE, first, stop, 0);
    }
}

uint64_t page_map_run_end(const struct page_map *map, uint64_t start, uint64_t end)
{
    uint32_t number = page_map_get(map, start);
    do {
        bool has_own = sparse_word(&map->pages, page_map_slot(start, PAGE_MAP_GRANULE));
        uint64_t stop = has_own ? end : run_end(&map->groups, PAGE_MAP_GROUP, start, end);
        start = run_end(&map->pages, PAGE_MAP_GRANULE, start, stop);
    } while (start < end && page_map_get(map, start) == number);
    return start;
}
