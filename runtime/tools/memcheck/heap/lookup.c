// Finds blocks by address. It takes no lock.
#include "runtime/tools/memcheck/heap/geometry.h"

bool heap_holds(uint64_t address)
{
    return span_at(address);
}

bool heap_was_shown_to_mpi(uint64_t start)
{
    return span_at(start)->is_exposed;
}

bool heap_find(uint64_t start, struct heap_block *block)
{
    struct slot_place place;
    if (!find_live(start, &place))
        return false;
    *block = block_in(place.span, place.slot);
    return true;
}

static uint64_t distance(const struct heap_block *block, uint64_t address)
{
    if (address < block->start)
        return block->start - address;
    return address - block->start < block->size ? 0 : address - block->start - block->size + 1;
}

bool heap_find_near(uint64_t address, struct heap_block *block)
{
    const struct span *span = span_at(address);
    if (!span || !span->slots_carved)
        return false;
    // Slots differ from their blocks in size, so a neighbour's block may be the nearest.
    uint32_t index = slot_index(span, address);
    uint64_t nearest = span->slot_size + 1;
    for (uint32_t i = index ? index - 1 : 0; i <= index + 1 && i < span->slots_carved; i++) {
        struct heap_block candidate = block_in(span, &span->slots[i]);
        if (span->slots[i].state != SLOT_FREE && distance(&candidate, address) < nearest) {
            nearest = distance(&candidate, address);
            *block = candidate;
        }
    }
    bool is_vacant = index < span->slots_carved && span->slots[index].state == SLOT_FREE;
    return nearest <= (is_vacant ? 2 * red_zone(false) : span->slot_size);
}

void heap_visit(void (*visit)(const struct heap_block *block, void *context), void *context)
{
    const struct span *span;
    for (uint32_t id = 1; (span = span_by_id(id)); id++)
        for (const struct slot *slot = span->slots; slot < span->slots + span->slots_carved; slot++)
            if (slot->state == SLOT_LIVE) {
                struct heap_block block = block_in(span, slot);
                visit(&block, context);
            }
}

bool heap_find_holder(uint64_t address, struct heap_block *block)
{
    return heap_find_near(address, block) && address - block->start < block->size && heap_find(block->start, block);
}
