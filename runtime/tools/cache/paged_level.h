// The last level of a usual model, in the form that costs the host's own caches least. The lines of a page fall in
// neighbouring sets, which form a group, and they share a 32-bit tag. Each set lists its tags from the most recently
// used one, and a group's lists are interleaved, so a run of lines is a run of memory.
#pragma once

#include "runtime/tools/cache/levels.h"

enum {
    USUAL_LINE_BITS = 6,
    LINE_SIZE = 1 << USUAL_LINE_BITS,
    PAGE_LINES = 64,
    FEWEST_PAGED_SETS = 512, // with fewer, two addresses below 2^47 could share a set and a tag
};

struct paged_level {
    struct level_shape groups; // with a page for a line, and a group for a set
    uint32_t *tags;            // 0 stands for none
};

struct page_place {
    uint32_t *lists; // the tag in way w for the page's line i is at w * PAGE_LINES + i
    uint32_t tag;
};

void paged_level_init(struct paged_level *level, struct cache_geometry geometry);
void paged_level_empty(struct paged_level *level);

static inline struct page_place paged_level_place(const struct paged_level *level, uint64_t page)
{
    uint64_t quotient = (uint64_t)((unsigned __int128)page * level->groups.reciprocal >> 64);
    uint64_t group = page - quotient * level->groups.sets;
    if (UNLIKELY(group >= level->groups.sets)) {
        group -= level->groups.sets;
        quotient++;
    }
    return (struct page_place){level->tags + group * level->groups.ways * PAGE_LINES, (uint32_t)quotient + 1};
}

// Puts the line at the front of its list, and returns whether it was there.
static inline bool paged_level_use(const struct paged_level *level, uint64_t line)
{
    struct page_place page = paged_level_place(level, line / PAGE_LINES);
    uint32_t carried = page.tag, *place = page.lists + line % PAGE_LINES;
    for (size_t left = level->groups.ways;; place += PAGE_LINES) {
        uint32_t found = *place;
        *place = carried;
        carried = found;
        if (LIKELY(found == page.tag))
            return true;
        if (UNLIKELY(!found) || !--left)
            return false;
    }
}

// Uses `count` lines of one page from `first` on. Returns a bit for each that missed, with `first` in bit 0.
uint64_t paged_level_use_run(const struct paged_level *level, uint64_t first, unsigned count);
