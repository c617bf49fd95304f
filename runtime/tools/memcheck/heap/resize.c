// Changes live blocks where they are.
#include "runtime/tools/memcheck/heap/arena.h"

enum { MOVES_BEFORE_STAYING = 16 };

static void rewrite(struct slot_place place, const struct heap_block *block)
{
    arena_lock(place.span->arena);
    count_free(place.span->arena, place.slot);
    place.slot->size = block->size;
    place.slot->allocated = block->allocated;
    place.slot->is_library = block->is_library;
    if (block->is_library)
        place.span->is_exposed = true;
    count_allocation(place.span->arena, place.slot);
    arena_unlock(place.span->arena);
}

bool heap_resize_in_place(const struct heap_block *block)
{
    struct slot_place place;
    if (block->size < LARGEST_SLAB_SLOT || !find_live(block->start, &place) || place.span->moves < MOVES_BEFORE_STAYING)
        return false;
    uint64_t room = place.span->start + place.span->size - red_zone(true) - block->start;
    if (block->size > room || block->size < room / 2)
        return false;
    rewrite(place, block);
    return true;
}

void heap_note_move(uint64_t from, uint64_t to)
{
    struct span *span = span_at(to);
    if (span->is_large)
        span->moves = min_u64(span_at(from)->moves + 1, MOVES_BEFORE_STAYING);
}

void heap_update(const struct heap_block *block)
{
    struct slot_place place;
    if (find_live(block->start, &place))
        rewrite(place, block);
}

void heap_mark_inherited(void)
{
    struct span *span;
    for (uint32_t id = 1; (span = span_by_id(id)); id++)
        for (struct slot *slot = span->slots; slot < span->slots + span->slots_carved; slot++)
            if (slot->state == SLOT_LIVE && !slot->is_inherited)
                slot->is_inherited = true;
}
