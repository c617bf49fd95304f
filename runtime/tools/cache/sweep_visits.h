// What the files that simulate a sweep's visits share.
#pragma once

#include "runtime/tools/cache/data_lines.h"
#include "runtime/tools/cache/sweep_pattern.h"

// Periods from `first` up to `end`, of the visits from `visits` up to `visits_end`.
struct stretch {
    struct line_visit *visits, *visits_end;
    uint64_t first, end;
    uint64_t start_time, period_ticks;
};

static ALWAYS_INLINE uint64_t line_of(const struct line_visit *visit, uint64_t period)
{
    return visit->line + period * visit->step;
}

static ALWAYS_INLINE void fill_slot(struct cache_thread *cache, size_t index, uint64_t line, uint64_t used,
                                    uint64_t *data)
{
    close_slot(cache, index);
    first_level_place(&cache->d1, index, line, used);
    cache->d1.slots[index].base = line * LINE_SIZE;
    cache->slot_data[index] = data;
}

static ALWAYS_INLINE void count_miss(const struct paged_level *ll, struct line_visit *visit, uint64_t line)
{
    uint64_t first = line - visit->is_second;
    bool missed = !paged_level_use(ll, first);
    if (visit->line_count > 1)
        missed |= !paged_level_use(ll, first + 1);
    visit->misses++;
    if (UNLIKELY(missed))
        visit->ll_misses++;
}

// Simulates a stretch that replaces all of D1, and of whose lines D1 holds none when their turn comes. The lines of
// accesses with no stride have times from `kept_since` on.
void long_sweep(struct cache_thread *cache, const struct pattern *pattern, struct stretch stretch, uint64_t kept_since);
