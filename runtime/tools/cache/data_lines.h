// Which data structure each line of D1 belongs to. An open slot counts its hits, and passes them on when it is closed.
#pragma once

#include "runtime/tools/cache/hierarchy.h"

uint64_t *new_data_cost(struct cache_thread *cache, data_id id);

static ALWAYS_INLINE uint64_t *data_cost(struct cache_thread *cache, data_id id)
{
    return LIKELY(id < cache->data.count && cache->data.items[id]) ? cache->data.items[id] : new_data_cost(cache, id);
}

static ALWAYS_INLINE void count_shared(struct cache_thread *cache, size_t index, uint64_t address, bool is_write,
                                       uint64_t count)
{
    const struct level_shape *shape = &cache->d1.shape;
    struct shared_line *shared = &cache->shared_lines[index];
    unsigned unit = (address & (shape->line_size - 1)) >> unit_bits(shape->line_bits);
    shared->starts |= 1ULL << unit;
    shared->accesses[unit][is_write] += count;
}

void flush_shared_line(struct cache_thread *cache, size_t index, uint64_t base);

static ALWAYS_INLINE void flush_slot(struct cache_thread *cache, size_t index)
{
    struct cache_slot *slot = &cache->d1.slots[index];
    if (UNLIKELY(slot->base & SLOT_SHARED)) {
        flush_shared_line(cache, index, slot->base - SLOT_SHARED);
        return;
    }
    uint64_t *cost = UNLIKELY(cache->discards_hits) ? cache->ignored : cache->slot_data[index];
    uint64_t reads = slot->accesses[0], writes = slot->accesses[1];
    cost[EVENT_DR] += reads;
    cost[EVENT_DW] += writes;
    slot->accesses[0] = slot->accesses[1] = 0;
}

static ALWAYS_INLINE void close_slot(struct cache_thread *cache, size_t index)
{
    flush_slot(cache, index);
    cache->d1.slots[index].shared_counts = 0;
    cache->d1.slots[index].base = SLOT_CLOSED;
}

void open_slot(struct cache_thread *cache, size_t index, uint64_t base);

// The cost of the data structure that has the line `first`, or NULL if that is shared. It also has the lines from
// there to *last, in either direction; *last is brought nearer until that is true.
uint64_t *data_lines_owner(struct cache_thread *cache, uint64_t first, uint64_t *last);

// Counts hits of an access whose lines are in D1 and open, and raises their times to `time`.
void data_lines_add_hits(struct cache_thread *cache, const struct planned_access *access, uint64_t address,
                         uint64_t count, uint64_t time);
// Passes on the hits that the open slots have counted.
void data_lines_flush(struct cache_thread *cache);

// Another module may come to the addresses of one that has gone.
void data_lines_forget_pages(struct cache_thread *cache);
// These bytes are about to belong to another data structure.
void data_lines_close(struct cache_thread *cache, uint64_t start, uint64_t size);
