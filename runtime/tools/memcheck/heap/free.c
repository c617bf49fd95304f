// Frees blocks into quarantine.
#include <sys/mman.h>

#include "runtime/tools/memcheck/heap/block_shadow.h"
#include "runtime/tools/memcheck/heap/exposure.h"
#include "runtime/tools/memcheck/heap/quarantine.h"

// The library's blocks are defined from the start, so only the kernel knows which of their pages were used.
static bool was_used(const struct slot *slot, uint64_t address)
{
    uint8_t residency = 1;
    if (!slot->is_library)
        return *shadow_of(address) != SHADOW_UNDEFINED;
    mincore((void *)align_down(address, process.page_size), 1, &residency);
    return residency & 1;
}

// Open MPI, for one, takes two buffers of many megabytes for every collective write, however little that writes.
static bool was_mostly_unused(const struct slot *slot, uint64_t start)
{
    enum { SAMPLES = 32, MOST_USED = 2 };
    unsigned used = 0;
    for (uint64_t i = 0; i < SAMPLES && used <= MOST_USED; i++)
        used += was_used(slot, start + slot->size / SAMPLES * i);
    return used <= MOST_USED;
}

static __attribute__((noinline)) void retire_large(struct span *span, const struct slot *slot, uint64_t start)
{
    // Below this, asking the kernel takes longer than filling the shadow.
    enum { SMALLEST_ASKED_ABOUT = 2 << 20 };
    uint64_t size = slot->size, smallest = span->is_fresh ? SMALLEST_LONE_SLOT : SMALLEST_REMAPPED;
    span->was_mostly_unused =
        size >= (slot->is_library ? SMALLEST_ASKED_ABOUT : smallest) && was_mostly_unused(slot, start);
    span->has_anonymous_shadow &= !span->was_mostly_unused;
    if (span->was_mostly_unused)
        shadow_reset(start, size, SHADOW_NO_ACCESS);
    else
        set_large_shadow(start, size, SHADOW_NO_ACCESS, false);
    uint64_t exposed_size = span_exposed_size(span);
    if (span->size > LARGEST_KEPT_SPAN && !process.options.free_fill.is_set)
        madvise((void *)(span->start + exposed_size), span->size - exposed_size, MADV_DONTNEED);
}

bool heap_free(uint64_t start, stack_id stack)
{
    struct slot_place place;
    if (!find_live(start, &place))
        return false;
    struct span *span = place.span;
    const struct slot *slot = place.slot;
    if (UNLIKELY(span->is_large))
        retire_large(span, slot, start);
    struct heap_arena *arena = span->arena;
    arena_lock(arena);
    bool is_live = slot->state == SLOT_LIVE; // another thread may be freeing it too
    if (is_live) {
        if (LIKELY(!span->is_large))
            set_small_shadow(start, slot->size, SHADOW_NO_ACCESS);
        else if (!span->was_mostly_unused && span->size <= LARGEST_KEPT_SPAN && !process.options.free_fill.is_set)
            span_offer_pages(span);
        count_free(arena, slot);
        if (is_queue_full(arena))
            quarantine_grow(arena);
        quarantine(arena, place, stack, true);
    }
    arena_unlock(arena);
    return is_live;
}

bool heap_try_free(struct heap_block *block, stack_id stack, unsigned family, uint64_t size)
{
    const uint64_t start = block->start;
    struct slot_place place;
    if (UNLIKELY(!find_live(start, &place) || place.span->is_large))
        return false;
    bool has_family = !((place.slot->family ^ family) & (FAMILY_KIND | FAMILY_ALIGNED));
    if (UNLIKELY(!has_family || (size != HEAP_ANY_SIZE && size != place.slot->size)))
        return false;
    struct heap_arena *arena = place.span->arena;
    if (UNLIKELY(!arena_try_lock(arena)))
        return false;
    // An arena that is overfull now has been left for heap_free() to trim.
    bool is_usual = place.slot->state == SLOT_LIVE && !is_queue_full(arena) && !is_overfull(arena);
    if (LIKELY(is_usual)) {
        block->size = place.slot->size;
        block->allocated = place.slot->allocated;
        block->is_library = place.slot->is_library;
        set_small_shadow(start, place.slot->size, SHADOW_NO_ACCESS);
        count_free(arena, place.slot);
        quarantine(arena, place, stack, false);
    }
    arena_unlock(arena);
    return is_usual;
}
