// A freed block waits in its arena's quarantine, oldest out first, so that its address is not used again soon and a
// stale pointer to it is caught. The arena is locked.
#pragma once

#include <stdlib.h>

#include "runtime/tools/memcheck/heap/arena.h"

// Arenas tell each other of their quarantines in steps of this.
enum { VOLUME_STEP = 64 << 10 };

// Of all arenas but the large one.
extern int64_t quarantined_volume;

void quarantine_grow(struct heap_arena *arena);

static inline int64_t volume_of(uint64_t size)
{
    return (int64_t)max_u64(size, HEAP_ALIGNMENT);
}

// An arena may always hold its share of the volume, and more while the others leave theirs unused.
static inline bool is_overfull(const struct heap_arena *arena)
{
    int64_t limit = process.options.freelist_volume;
    if (arena == &heap_large_arena)
        return arena->volume > limit;
    int64_t others = __atomic_load_n(&quarantined_volume, __ATOMIC_RELAXED) - arena->published_volume;
    return arena->volume + others > limit &&
           arena->volume * __atomic_load_n(&heap_arena_count, __ATOMIC_RELAXED) > limit;
}

// Without libc it stops before a block whose span might have to be given back.
static inline __attribute__((always_inline)) void trim_quarantine(struct heap_arena *arena, uint64_t blocks_kept,
                                                                  bool has_libc)
{
    uint64_t mask = arena->queue_capacity - 1;
    while (arena->queue_tail - arena->queue_head > blocks_kept && is_overfull(arena)) {
        struct slot_place oldest = arena->queue[arena->queue_head & mask];
        if (!has_libc && UNLIKELY(is_last_in_use(oldest.span)))
            break;
        arena->queue_head++;
        __builtin_prefetch(arena->queue[(arena->queue_head + 4) & mask].slot, 1);
        arena->volume -= volume_of(oldest.slot->size);
        release_slot(arena, oldest.span, oldest.slot);
    }
    if (UNLIKELY(llabs(arena->volume - arena->published_volume) >= VOLUME_STEP) && arena != &heap_large_arena) {
        __atomic_add_fetch(&quarantined_volume, arena->volume - arena->published_volume, __ATOMIC_RELAXED);
        arena->published_volume = arena->volume;
    }
}

static inline bool is_queue_full(const struct heap_arena *arena)
{
    return arena->queue_tail - arena->queue_head == arena->queue_capacity;
}

// The queue must have room.
static inline __attribute__((always_inline)) void quarantine(struct heap_arena *arena, struct slot_place place,
                                                             stack_id stack, bool has_libc)
{
    arena->volume += volume_of(place.slot->size);
    place.slot->state = SLOT_QUARANTINED;
    place.slot->freed = stack;
    arena->queue[arena->queue_tail++ & (arena->queue_capacity - 1)] = place;
    // A block beyond the whole volume still stays until the next one comes or goes.
    trim_quarantine(arena, process.options.freelist_volume != 0, has_libc);
}
