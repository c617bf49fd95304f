// An arena has slabs with free slots, by size class, and a quarantine. Each thread allocates from one, and a block is
// freed into the arena that made it. The largest blocks have an arena of their own, or a few of them would push all the
// others out of quarantine. The functions here are inline for the sake of malloc and free, and need the arena locked.
#pragma once

#include "common/quick_lock.h"
#include "runtime/core/rules.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/heap/geometry.h"

enum { MOST_ARENAS = 64 };

struct heap_arena {
    struct quick_lock lock;
    bool is_lock_checked; // in the debug build: its holder has told rules.h
    unsigned threads;
    struct span *with_room[CLASS_COUNT];
    struct slot_place *queue; // a ring
    uint64_t queue_capacity, queue_head, queue_tail;
    uint64_t purged_to, earlier_tail; // places in the queue
    uint64_t freed_when_purged;
    int64_t volume, published_volume;
    struct heap_totals totals;
} __attribute__((aligned(64)));

extern struct heap_arena heap_arenas[MOST_ARENAS], heap_large_arena;
extern unsigned heap_arena_count; // that have ever been used

static inline void arena_lock(struct heap_arena *arena)
{
    CHECK_RULE(rules_taking_lock(LOCK_ARENA, false));
    quick_lock(&arena->lock);
    CHECK_RULE(arena->is_lock_checked = true);
}

// For the quickest paths of malloc and free, which have no libc. It never waits, so its order does not matter.
static inline bool arena_try_lock(struct heap_arena *arena)
{
    return quick_try_lock(&arena->lock);
}

static inline void arena_unlock(struct heap_arena *arena)
{
    CHECK_RULE(arena->is_lock_checked ? rules_released_lock(LOCK_ARENA) : (void)0);
    CHECK_RULE(arena->is_lock_checked = false);
    quick_unlock(&arena->lock);
}

static inline void link_slab(struct heap_arena *arena, struct span *span)
{
    span->previous = NULL;
    span->next = arena->with_room[span->size_class];
    if (span->next)
        span->next->previous = span;
    arena->with_room[span->size_class] = span;
}

static inline void unlink_slab(struct heap_arena *arena, struct span *span)
{
    if (span->previous)
        span->previous->next = span->next;
    else
        arena->with_room[span->size_class] = span->next;
    if (span->next)
        span->next->previous = span->previous;
}

static inline struct slot_place take_slot(struct heap_arena *arena, struct span *span)
{
    struct slot *slot = &span->slots[span->first_free ? span->first_free - 1 : span->slots_carved++];
    if (span->first_free)
        span->first_free = slot->size;
    if (++span->slots_in_use == span->slot_count)
        unlink_slab(arena, span);
    return (struct slot_place){span, slot};
}

// Whether the release of one of its slots gives the span back.
static inline bool is_last_in_use(const struct span *span)
{
    return span->is_large || span->slots_in_use == 1;
}

// A slot is read before any of its fields is set, here and below: a load from several earlier stores stalls.
static inline void release_slot(struct heap_arena *arena, struct span *span, struct slot *slot)
{
    if (UNLIKELY(span->is_large)) {
        slot->state = SLOT_FREE;
        span_give_back(span);
        return;
    }
    uint64_t start = block_start(span, slot);
    slot->size = span->first_free;
    slot->state = SLOT_FREE;
    span->first_free = slot - span->slots + 1;
    if (span->slots_in_use-- == span->slot_count)
        link_slab(arena, span);
    if (!span->slots_in_use && (span->previous || span->next)) {
        unlink_slab(arena, span);
        span_give_back(span);
        return;
    }
    // It is likely to be the next one handed out, and long out of the cache.
    __builtin_prefetch((void *)start, 1);
    __builtin_prefetch(shadow_of(start), 1);
}

static inline void count_allocation(struct heap_arena *arena, const struct slot *slot)
{
    arena->totals.allocations += !slot->is_library;
    arena->totals.bytes_allocated += slot->is_library ? 0 : slot->size;
}

static inline void count_free(struct heap_arena *arena, const struct slot *slot)
{
    arena->totals.frees += !slot->is_library;
    arena->totals.bytes_freed += slot->is_library ? 0 : slot->size;
}
