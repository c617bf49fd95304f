// Makes blocks: a small one in a slot of a slab, and a large one in a span of its own.
#include "runtime/tools/memcheck/heap/block_shadow.h"
#include "runtime/tools/memcheck/heap/quarantine.h"

#define LARGEST_BLOCK GUEST_WINDOW_END

static struct span *slab_with_room(struct heap_arena *arena, uint64_t room)
{
    unsigned class = size_class(&room);
    struct span *span = arena->with_room[class];
    if (!span && (span = span_take_slab(room))) {
        span->arena = arena;
        span->size_class = class;
        link_slab(arena, span);
    }
    return span;
}

static inline void occupy(struct slot_place place, struct heap_block *block, uint64_t alignment)
{
    struct slot slot = {.size = block->size,
                        .alignment_bits = __builtin_ctzll(alignment),
                        .state = SLOT_LIVE,
                        .family = block->family,
                        .is_library = block->is_library,
                        .allocated = block->allocated};
    block->start = aligned_start(place.span, place.slot, alignment);
    count_allocation(place.span->arena, &slot);
    *place.slot = slot;
    if (UNLIKELY(slot.is_library))
        place.span->is_exposed = true;
}

static inline uint8_t first_shadow(const struct heap_block *block, bool zeroed)
{
    return zeroed || block->is_library ? 0 : SHADOW_UNDEFINED;
}

// Unlocks the arena. Returns false if there is no slab.
static inline __attribute__((always_inline)) bool
allocate_small(struct heap_arena *arena, struct span *slab, struct heap_block *block, uint64_t alignment, bool zeroed)
{
    if (LIKELY(slab))
        occupy(take_slot(arena, slab), block, alignment);
    arena_unlock(arena);
    if (UNLIKELY(!slab))
        return false;
    set_small_shadow(block->start, block->size, first_shadow(block, zeroed));
    if (zeroed)
        memset((void *)block->start, 0, block->size);
    return true;
}

// The shadow at both ends of a block must be written, and neighbouring spans share a page of shadow. Returns how far
// to move a block up, by whole cache lines, so that both ends lie in those pages; or 0.
static uint64_t shift_for_shared_shadow(const struct span *span, uint64_t size)
{
    enum { CACHE_LINE = 64 };
    uint64_t shared_tail = SHADOW_OFFSET % process.page_size, head = red_zone(true), tail = span->size - head - size;
    uint64_t shift = align_up(tail - min_u64(tail, shared_tail), CACHE_LINE);
    bool keeps_red_zone = tail - shift >= head + EXTRA_RED_ZONE;
    return keeps_red_zone && head + shift < process.page_size - shared_tail ? shift : 0;
}

// Reading a page that was never written takes no memory, and writing it would.
static void zero_used_pages(uint64_t start, uint64_t size)
{
    for (uint8_t *page = (uint8_t *)start; page < (uint8_t *)start + size; page += process.page_size)
        if (*page || memcmp(page, page + 1, process.page_size - 1) != 0)
            memset(page, 0, process.page_size);
}

static __attribute__((noinline)) bool allocate_large(struct heap_arena *arena, struct heap_block *block,
                                                     uint64_t alignment, bool zeroed)
{
    uint8_t shadow = first_shadow(block, zeroed);
    uint64_t needed = room_needed(block->size, alignment, true), room = needed;
    if (block->may_grow)
        size_class(&room);
    if (process.options.freelist_big_blocks && block->size >= (uint64_t)process.options.freelist_big_blocks)
        arena = &heap_large_arena;
    arena_lock(arena);
    trim_quarantine(arena, 0, true);
    struct span *span = span_take_large(room, shadow);
    // The kernel may refuse the size of the class and still grant what was asked for.
    if (!span && room > needed)
        span = span_take_large(needed, shadow);
    if (span) {
        span->arena = arena;
        span->shift = alignment == HEAP_ALIGNMENT ? shift_for_shared_shadow(span, block->size) : 0;
        occupy((struct slot_place){span, span->slots}, block, alignment);
        span->slots_carved = 1;
    }
    arena_unlock(arena);
    if (!span)
        return false;
    uint64_t end = block->start + block->size;
    if (span->is_fresh) {
        set_large_shadow(span->start, block->start - span->start, SHADOW_NO_ACCESS, true);
        set_large_shadow(end, span->start + span->size - end, SHADOW_NO_ACCESS, true);
        if (zeroed)
            zero_used_pages(span->start, span->inherited_size);
    } else {
        set_large_shadow(block->start, block->size, shadow, span->was_mostly_unused);
        if (zeroed)
            memset((void *)block->start, 0, block->size);
    }
    return true;
}

bool heap_allocate(struct heap_arena *arena, struct heap_block *block, uint64_t alignment, bool zeroed)
{
    if (UNLIKELY(block->size >= LARGEST_BLOCK || alignment >= LARGEST_BLOCK))
        return false;
    alignment = max_u64(alignment, HEAP_ALIGNMENT);
    uint64_t room = room_needed(block->size, alignment, false);
    if (room <= LARGEST_SLAB_SLOT) {
        arena_lock(arena);
        if (allocate_small(arena, slab_with_room(arena, room), block, alignment, zeroed))
            return true;
    }
    return room > SMALLEST_LONE_SLOT && allocate_large(arena, block, alignment, zeroed);
}

bool heap_try_allocate(struct heap_arena *arena, struct heap_block *block, bool zeroed)
{
    uint64_t room = room_needed(min_u64(block->size, LARGEST_SLAB_SLOT), HEAP_ALIGNMENT, false);
    return LIKELY(room <= LARGEST_SLAB_SLOT && arena_try_lock(arena)) &&
           allocate_small(arena, arena->with_room[size_class(&room)], block, HEAP_ALIGNMENT, zeroed);
}
