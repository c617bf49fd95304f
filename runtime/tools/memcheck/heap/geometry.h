// Where a block lies in its slot, and a slot in its span. A slot is a red zone, the block, and another red zone:
//
//     | red zone | padding to the alignment | block | red zone, with what is left of the size class |
#pragma once

#include "runtime/tools/memcheck/heap/span.h"

enum {
    LINEAR_CLASSES = 32, // 16 bytes apart; after them, 8 to each doubling
    CLASS_COUNT = LINEAR_CLASSES + 8 * 8 + 1,
    EXTRA_RED_ZONE = 32,        // after all but the smallest blocks
    LARGE_EXTRA_RED_ZONE = 256, // on both sides of large ones
};

struct slot_place {
    struct span *span;
    struct slot *slot;
};

// Rounds *size up to that of its class.
static inline unsigned size_class(uint64_t *size)
{
    if (*size <= (uint64_t)LINEAR_CLASSES * HEAP_ALIGNMENT) {
        *size = align_up(*size, HEAP_ALIGNMENT);
        return *size / HEAP_ALIGNMENT;
    }
    unsigned step_bits = 60 - __builtin_clzll(*size - 1);
    *size = align_up(*size, 1ULL << step_bits);
    return LINEAR_CLASSES + (step_bits - 6) * 8 + (*size >> step_bits) - 8;
}

static inline uint64_t red_zone(bool is_large)
{
    return align_up(process.options.redzone_size, HEAP_ALIGNMENT) + (is_large ? LARGE_EXTRA_RED_ZONE : 0);
}

static inline uint64_t room_needed(uint64_t size, uint64_t alignment, bool is_large)
{
    uint64_t extra = size > EXTRA_RED_ZONE ? EXTRA_RED_ZONE : 0;
    return max_u64(SMALLEST_SLOT, max_u64(size, 1) + 2 * red_zone(is_large) + extra + alignment - HEAP_ALIGNMENT);
}

static inline uint64_t aligned_start(const struct span *span, const struct slot *slot, uint64_t alignment)
{
    uint64_t slot_start = span->start + (slot - span->slots) * span->slot_size;
    return align_up(slot_start + red_zone(span->is_large) + span->shift, alignment);
}

static inline uint64_t block_start(const struct span *span, const struct slot *slot)
{
    return aligned_start(span, slot, 1ULL << slot->alignment_bits);
}

static inline struct heap_block block_in(const struct span *span, const struct slot *slot)
{
    return (struct heap_block){.start = block_start(span, slot),
                               .size = slot->size,
                               .alignment = 1ULL << slot->alignment_bits,
                               .allocated = slot->allocated,
                               .freed = slot->freed,
                               .family = slot->family,
                               .is_freed = slot->state == SLOT_QUARANTINED,
                               .is_library = slot->is_library,
                               .is_inherited = slot->is_inherited};
}

static inline uint32_t slot_index(const struct span *span, uint64_t address)
{
    return (address - span->start) * span->slot_reciprocal >> RECIPROCAL_BITS;
}

static inline bool find_live(uint64_t start, struct slot_place *place)
{
    struct span *span = span_at(start);
    if (!span || !span->slots_carved)
        return false;
    uint32_t index = slot_index(span, start);
    *place = (struct slot_place){span, &span->slots[index]};
    return index < span->slots_carved && place->slot->state == SLOT_LIVE && block_start(span, place->slot) == start;
}
