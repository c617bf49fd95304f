// Makes a paged level, and uses several of its sets at once.
#include "runtime/tools/cache/paged_level.h"

enum { LANES = 4 };
typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(int32_t)), may_alias));
typedef uint64_t halves __attribute__((vector_size(sizeof(lanes))));

static size_t size_of(const struct paged_level *level)
{
    return level->groups.sets * level->groups.ways * PAGE_LINES * sizeof *level->tags;
}

void paged_level_init(struct paged_level *level, struct cache_geometry geometry)
{
    geometry.line_size *= PAGE_LINES;
    level->groups = level_shape_of(geometry);
    level->tags = level_memory_map(size_of(level));
}

void paged_level_empty(struct paged_level *level)
{
    level_memory_clear(level->tags, size_of(level));
}

static bool any(lanes mask)
{
    return ((halves)mask)[0] | ((halves)mask)[1];
}

// As paged_level_use(), in the lanes that are `searching`. Returns those that missed.
static lanes use_lanes(lanes *place, lanes tag, lanes searching, size_t ways)
{
    for (lanes carried = tag; ways--; place += PAGE_LINES / LANES) {
        lanes found = *place;
        *place = found ^ ((carried ^ found) & searching);
        carried = found;
        searching &= found != tag;
        if (!any(searching & (found != 0)))
            break;
    }
    return searching;
}

uint64_t paged_level_use_run(const struct paged_level *level, uint64_t first, unsigned count)
{
    const struct page_place page = paged_level_place(level, first / PAGE_LINES);
    const int32_t start = (int32_t)(first % PAGE_LINES), end = start + (int32_t)count;
    const lanes tag = (lanes){0} + (int32_t)page.tag;
    uint64_t misses = 0;
    for (int32_t at = start - start % LANES; at < end; at += LANES) {
        lanes *place = (lanes *)(page.lists + at), lines = (lanes){0, 1, 2, 3} + at;
        if (!any(*place != tag))
            continue;
        lanes missed = use_lanes(place, tag, (lines >= start) & (lines < end), level->groups.ways);
        for (int lane = 0; UNLIKELY(any(missed)) && lane < LANES; lane++)
            misses |= (uint64_t)(missed[lane] & 1) << (at + lane);
    }
    return misses >> start;
}
