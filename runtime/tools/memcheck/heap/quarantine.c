// Grows the queue of a quarantine, and purges the shadow of the blocks that wait there long.
#include <string.h>

#include "runtime/tools/memcheck/heap/quarantine.h"

int64_t quarantined_volume;

void quarantine_grow(struct heap_arena *arena)
{
    uint64_t count = arena->queue_capacity;
    struct slot_place *queue = xcalloc(max_u64(2 * count, 64), sizeof *queue);
    for (uint64_t i = 0; i < count; i++)
        queue[i] = arena->queue[(arena->queue_head + i) & (count - 1)];
    free(arena->queue);
    arena->queue = queue;
    arena->queue_capacity = max_u64(2 * count, 64);
    arena->queue_head = arena->purged_to = 0;
    arena->queue_tail = count;
}

static bool is_all_in_quarantine(const struct span *span)
{
    uint32_t count = 0;
    while (count < span->slots_carved && span->slots[count].state == SLOT_QUARANTINED)
        count++;
    return !span->is_large && count == span->slot_count;
}

// A client request may have opened a freed block.
static bool is_all_unaddressable(const struct span *span)
{
    const uint8_t *shadow = shadow_of(span->start);
    return *shadow == SHADOW_NO_ACCESS && !memcmp(shadow, shadow + 1, span->size - 1);
}

// Each page of shadow that is given back will have to be faulted in again, so the queue must be moving slowly. These
// reads take no lock, which a fork could leave held.
static bool is_worth_purging(struct heap_arena *arena)
{
    enum { ROUNDS_A_TURNOVER = 16, LEAST_VOLUME = 1 << 20 };
    uint64_t head = __atomic_load_n(&arena->queue_head, __ATOMIC_RELAXED);
    uint64_t tail = __atomic_load_n(&arena->queue_tail, __ATOMIC_RELAXED);
    uint64_t freed = __atomic_load_n(&arena->totals.bytes_freed, __ATOMIC_RELAXED);
    bool is_slow = (tail - arena->earlier_tail) * ROUNDS_A_TURNOVER <= tail - head;
    arena->earlier_tail = tail;
    return is_slow && freed - arena->freed_when_purged >= LEAST_VOLUME;
}

// With the world stopped. The blocks keep their contents, which a program may still read after its finding.
static void give_back_quarantined_shadow(struct heap_arena *arena)
{
    static uint64_t round;
    round++;
    for (uint64_t at = max_u64(arena->purged_to, arena->queue_head); at < arena->queue_tail; at++) {
        struct span *span = arena->queue[at & (arena->queue_capacity - 1)].span;
        if (span->looked_at != round && is_all_in_quarantine(span) && is_all_unaddressable(span))
            shadow_reset(span->start, span->size, SHADOW_NO_ACCESS);
        span->looked_at = round;
    }
    arena->purged_to = arena->queue_tail;
    arena->freed_when_purged = arena->totals.bytes_freed;
}

void heap_purge(void)
{
    for (unsigned i = 0; i < __atomic_load_n(&heap_arena_count, __ATOMIC_RELAXED); i++) {
        if (is_worth_purging(&heap_arenas[i])) {
            world_stop();
            give_back_quarantined_shadow(&heap_arenas[i]);
            world_resume();
        }
    }
    span_purge();
}
