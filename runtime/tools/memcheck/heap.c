// Blocks in slots, by size class. A freed block waits in its arena's quarantine, oldest out first, so that its
// address is not used again soon. The largest have an arena and a quarantine of their own, or a few of them would
// push out all the others.
#include "runtime/tools/memcheck/heap.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/quick_lock.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/exposure.h"
#include "runtime/tools/memcheck/span.h"

enum {
    MOST_ARENAS = 64,
    LINEAR_CLASSES = 32, // 16 bytes apart; after them, 8 to each doubling
    CLASS_COUNT = LINEAR_CLASSES + 8 * 8 + 1,
    EXTRA_RED_ZONE = 32,        // after all but the smallest blocks
    LARGE_EXTRA_RED_ZONE = 256, // on both sides of large ones
    VOLUME_STEP = 64 << 10,     // arenas tell each other of their quarantines in steps of this
    SMALLEST_REMAPPED = 256 << 10,
    SMALLEST_KEPT_APART = 1000000,
    MOVES_BEFORE_STAYING = 16,
};
#define LARGEST_BLOCK GUEST_WINDOW_END

struct slot_place {
    struct span *span;
    struct slot *slot;
};

struct heap_arena {
    struct quick_lock lock;
    unsigned threads;
    struct span *with_room[CLASS_COUNT];
    struct slot_place *queue; // a ring
    uint64_t queue_capacity, queue_head, queue_tail;
    uint64_t tidied_to, earlier_tail; // places in the queue
    uint64_t freed_when_tidied;
    int64_t volume, published_volume;
    struct heap_totals totals;
} __attribute__((aligned(64)));

static struct heap_arena arenas[MOST_ARENAS], large_arena;
static pthread_mutex_t arenas_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned arena_count;
static int64_t published_volume; // of all arenas but the large one

struct heap_arena *heap_arena_join(void)
{
    pthread_mutex_lock(&arenas_lock);
    struct heap_arena *quietest = arenas;
    for (struct heap_arena *arena = arenas; arena < arenas + MOST_ARENAS && quietest->threads; arena++)
        if (arena->threads < quietest->threads)
            quietest = arena;
    quietest->threads++;
    __atomic_store_n(&arena_count, max_u64(arena_count, quietest - arenas + 1), __ATOMIC_RELAXED);
    pthread_mutex_unlock(&arenas_lock);
    return quietest;
}

void heap_arena_leave(struct heap_arena *arena)
{
    pthread_mutex_lock(&arenas_lock);
    arena->threads--;
    pthread_mutex_unlock(&arenas_lock);
}

// ---- Geometry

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

static uint64_t red_zone(bool is_large)
{
    return align_up(process.options.redzone_size, HEAP_ALIGNMENT) + (is_large ? LARGE_EXTRA_RED_ZONE : 0);
}

static uint64_t room_needed(uint64_t size, uint64_t alignment, bool is_large)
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

static inline struct block block_in(const struct span *span, const struct slot *slot)
{
    return (struct block){.start = block_start(span, slot),
                          .size = slot->size,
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

// ---- Slots. The arena is locked.

static void link_slab(struct heap_arena *arena, struct span *span)
{
    span->previous = NULL;
    span->next = arena->with_room[span->size_class];
    if (span->next)
        span->next->previous = span;
    arena->with_room[span->size_class] = span;
}

static void unlink_slab(struct heap_arena *arena, struct span *span)
{
    if (span->previous)
        span->previous->next = span->next;
    else
        arena->with_room[span->size_class] = span->next;
    if (span->next)
        span->next->previous = span->previous;
}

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

// ---- The quarantine. The arena is locked.

static int64_t volume_of(uint64_t size)
{
    return (int64_t)max_u64(size, HEAP_ALIGNMENT);
}

// An arena may always hold its share of the volume, and more while the others leave theirs unused.
static inline bool is_overfull(const struct heap_arena *arena)
{
    int64_t limit = process.options.freelist_volume;
    if (arena == &large_arena)
        return arena->volume > limit;
    int64_t others = __atomic_load_n(&published_volume, __ATOMIC_RELAXED) - arena->published_volume;
    return arena->volume + others > limit && arena->volume * __atomic_load_n(&arena_count, __ATOMIC_RELAXED) > limit;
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
    if (UNLIKELY(llabs(arena->volume - arena->published_volume) >= VOLUME_STEP) && arena != &large_arena) {
        __atomic_add_fetch(&published_volume, arena->volume - arena->published_volume, __ATOMIC_RELAXED);
        arena->published_volume = arena->volume;
    }
}

static __attribute__((noinline)) void grow_queue(struct heap_arena *arena)
{
    uint64_t count = arena->queue_capacity;
    struct slot_place *queue = xcalloc(max_u64(2 * count, 64), sizeof *queue);
    for (uint64_t i = 0; i < count; i++)
        queue[i] = arena->queue[(arena->queue_head + i) & (count - 1)];
    free(arena->queue);
    arena->queue = queue;
    arena->queue_capacity = max_u64(2 * count, 64);
    arena->queue_head = arena->tidied_to = 0;
    arena->queue_tail = count;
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
static bool is_worth_tidying(struct heap_arena *arena)
{
    enum { ROUNDS_A_TURNOVER = 16, LEAST_VOLUME = 1 << 20 };
    uint64_t head = __atomic_load_n(&arena->queue_head, __ATOMIC_RELAXED);
    uint64_t tail = __atomic_load_n(&arena->queue_tail, __ATOMIC_RELAXED);
    uint64_t freed = __atomic_load_n(&arena->totals.bytes_freed, __ATOMIC_RELAXED);
    bool is_slow = (tail - arena->earlier_tail) * ROUNDS_A_TURNOVER <= tail - head;
    arena->earlier_tail = tail;
    return is_slow && freed - arena->freed_when_tidied >= LEAST_VOLUME;
}

// With the world stopped. The blocks keep their contents, which a program may still read after its finding.
static void give_back_quarantined_shadow(struct heap_arena *arena)
{
    static uint64_t round;
    round++;
    for (uint64_t at = max_u64(arena->tidied_to, arena->queue_head); at < arena->queue_tail; at++) {
        struct span *span = arena->queue[at & (arena->queue_capacity - 1)].span;
        if (span->looked_at != round && is_all_in_quarantine(span) && is_all_unaddressable(span))
            shadow_reset(span->start, span->size, SHADOW_NO_ACCESS);
        span->looked_at = round;
    }
    arena->tidied_to = arena->queue_tail;
    arena->freed_when_tidied = arena->totals.bytes_freed;
}

void memcheck_tidy_heap(void)
{
    for (unsigned i = 0; i < __atomic_load_n(&arena_count, __ATOMIC_RELAXED); i++) {
        if (is_worth_tidying(&arenas[i])) {
            world_stop();
            give_back_quarantined_shadow(&arenas[i]);
            world_resume();
        }
    }
    span_tidy();
}

// ---- Allocating

static void count_allocation(struct heap_arena *arena, const struct slot *slot)
{
    arena->totals.allocations += !slot->is_library;
    arena->totals.bytes_allocated += slot->is_library ? 0 : slot->size;
}

static void count_free(struct heap_arena *arena, const struct slot *slot)
{
    arena->totals.frees += !slot->is_library;
    arena->totals.bytes_freed += slot->is_library ? 0 : slot->size;
}

static inline void occupy(struct slot_place place, struct block *block, uint64_t alignment)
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

// Most blocks are so small that a call of memset() would cost more than the stores.
static inline void set_small_shadow(uint64_t start, uint64_t size, uint8_t value)
{
    uint8_t *shadow = shadow_of(start);
    if (size >= 16 && size <= 32) {
        memset(shadow, value, 16);
        memset(shadow + size - 16, value, 16);
    } else if (size > 32 && size <= 64) {
        memset(shadow, value, 32);
        memset(shadow + size - 32, value, 32);
    } else {
        memset(shadow, value, size);
    }
}

static inline uint8_t first_shadow(const struct block *block, bool zeroed)
{
    return zeroed || block->is_library ? 0 : SHADOW_UNDEFINED;
}

// Unlocks the arena. Returns false if there is no slab.
static inline __attribute__((always_inline)) bool allocate_small(struct heap_arena *arena, struct span *slab,
                                                                 struct block *block, uint64_t alignment, bool zeroed)
{
    if (LIKELY(slab))
        occupy(take_slot(arena, slab), block, alignment);
    quick_unlock(&arena->lock);
    if (UNLIKELY(!slab))
        return false;
    set_small_shadow(block->start, block->size, first_shadow(block, zeroed));
    if (zeroed)
        memset((void *)block->start, 0, block->size);
    return true;
}

// Mapping is quicker than filling, but then each page that is used costs a fault.
static void set_large_shadow(uint64_t start, uint64_t size, uint8_t value, bool little_used)
{
    if (size > LARGEST_KEPT_SPAN || (size >= SMALLEST_REMAPPED && little_used))
        shadow_reset(start, size, value);
    else
        memset(shadow_of(start), value, size);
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

static __attribute__((noinline)) bool allocate_large(struct heap_arena *arena, struct block *block, uint64_t alignment,
                                                     bool zeroed)
{
    uint8_t shadow = first_shadow(block, zeroed);
    uint64_t needed = room_needed(block->size, alignment, true), room = needed;
    if (block->may_grow)
        size_class(&room);
    if (block->size >= SMALLEST_KEPT_APART)
        arena = &large_arena;
    quick_lock(&arena->lock);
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
    quick_unlock(&arena->lock);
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

bool heap_allocate(struct heap_arena *arena, struct block *block, uint64_t alignment, bool zeroed)
{
    if (UNLIKELY(block->size >= LARGEST_BLOCK || alignment >= LARGEST_BLOCK))
        return false;
    alignment = max_u64(alignment, HEAP_ALIGNMENT);
    uint64_t room = room_needed(block->size, alignment, false);
    if (room <= LARGEST_SLAB_SLOT) {
        quick_lock(&arena->lock);
        if (allocate_small(arena, slab_with_room(arena, room), block, alignment, zeroed))
            return true;
    }
    return room > SMALLEST_LONE_SLOT && allocate_large(arena, block, alignment, zeroed);
}

bool heap_try_allocate(struct heap_arena *arena, struct block *block, bool zeroed)
{
    uint64_t room = room_needed(min_u64(block->size, LARGEST_SLAB_SLOT), HEAP_ALIGNMENT, false);
    return LIKELY(room <= LARGEST_SLAB_SLOT && quick_try_lock(&arena->lock)) &&
           allocate_small(arena, arena->with_room[size_class(&room)], block, HEAP_ALIGNMENT, zeroed);
}

// ---- Freeing and changing

static __attribute__((noinline)) void retire_large(struct span *span, uint64_t start, uint64_t size)
{
    enum { SAMPLES = 32 };
    unsigned written = 0;
    bool may_remap = size >= (span->is_fresh ? SMALLEST_LONE_SLOT : SMALLEST_REMAPPED);
    for (uint64_t i = 0; i < SAMPLES && may_remap; i++)
        written += *shadow_of(start + size / SAMPLES * i) != SHADOW_UNDEFINED;
    span->was_mostly_unused = may_remap && written <= SAMPLES / 16;
    span->has_anonymous_shadow &= !span->was_mostly_unused;
    if (span->was_mostly_unused)
        shadow_reset(start, size, SHADOW_NO_ACCESS);
    else
        set_large_shadow(start, size, SHADOW_NO_ACCESS, false);
    uint64_t exposed_size = span_exposed_size(span);
    if (span->size > LARGEST_KEPT_SPAN)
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
        retire_large(span, start, slot->size);
    struct heap_arena *arena = span->arena;
    quick_lock(&arena->lock);
    bool is_live = slot->state == SLOT_LIVE; // another thread may be freeing it too
    if (is_live) {
        if (LIKELY(!span->is_large))
            set_small_shadow(start, slot->size, SHADOW_NO_ACCESS);
        else if (!span->was_mostly_unused && span->size <= LARGEST_KEPT_SPAN)
            span_offer_pages(span);
        count_free(arena, slot);
        if (is_queue_full(arena))
            grow_queue(arena);
        quarantine(arena, place, stack, true);
    }
    quick_unlock(&arena->lock);
    return is_live;
}

bool heap_try_free(uint64_t start, stack_id stack, enum family family)
{
    struct slot_place place;
    if (UNLIKELY(!find_live(start, &place) || place.span->is_large || (place.slot->family ^ family) & FAMILY_KIND))
        return false;
    struct heap_arena *arena = place.span->arena;
    if (UNLIKELY(!quick_try_lock(&arena->lock)))
        return false;
    // An arena that is overfull now has been left for heap_free() to trim.
    bool is_usual = place.slot->state == SLOT_LIVE && !is_queue_full(arena) && !is_overfull(arena);
    if (LIKELY(is_usual)) {
        set_small_shadow(start, place.slot->size, SHADOW_NO_ACCESS);
        count_free(arena, place.slot);
        quarantine(arena, place, stack, false);
    }
    quick_unlock(&arena->lock);
    return is_usual;
}

static void rewrite(struct slot_place place, const struct block *block)
{
    quick_lock(&place.span->arena->lock);
    count_free(place.span->arena, place.slot);
    place.slot->size = block->size;
    place.slot->allocated = block->allocated;
    place.slot->is_library = block->is_library;
    if (block->is_library)
        place.span->is_exposed = true;
    count_allocation(place.span->arena, place.slot);
    quick_unlock(&place.span->arena->lock);
}

bool heap_resize_in_place(const struct block *block)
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

void heap_update(const struct block *block)
{
    struct slot_place place;
    if (find_live(block->start, &place))
        rewrite(place, block);
}

// ---- Looking up

bool heap_find(uint64_t start, struct block *block)
{
    struct slot_place place;
    if (!find_live(start, &place))
        return false;
    *block = block_in(place.span, place.slot);
    return true;
}

static uint64_t distance(const struct block *block, uint64_t address)
{
    if (address < block->start)
        return block->start - address;
    return address - block->start < block->size ? 0 : address - block->start - block->size + 1;
}

bool heap_find_near(uint64_t address, struct block *block)
{
    const struct span *span = span_at(address);
    if (!span || !span->slots_carved)
        return false;
    // Slots differ from their blocks in size, so a neighbour's block may be the nearest.
    uint32_t index = slot_index(span, address);
    uint64_t nearest = span->slot_size + 1;
    for (uint32_t i = index ? index - 1 : 0; i <= index + 1 && i < span->slots_carved; i++) {
        struct block candidate = block_in(span, &span->slots[i]);
        if (span->slots[i].state != SLOT_FREE && distance(&candidate, address) < nearest) {
            nearest = distance(&candidate, address);
            *block = candidate;
        }
    }
    bool is_vacant = index < span->slots_carved && span->slots[index].state == SLOT_FREE;
    return nearest <= (is_vacant ? 2 * red_zone(false) : span->slot_size);
}

void heap_mark_inherited(void)
{
    struct span *span;
    for (uint32_t id = 1; (span = span_by_id(id)); id++)
        for (struct slot *slot = span->slots; slot < span->slots + span->slots_carved; slot++)
            if (slot->state == SLOT_LIVE && !slot->is_inherited)
                slot->is_inherited = true;
}

void heap_visit(void (*visit)(const struct block *block, void *context), void *context)
{
    const struct span *span;
    for (uint32_t id = 1; (span = span_by_id(id)); id++)
        for (const struct slot *slot = span->slots; slot < span->slots + span->slots_carved; slot++)
            if (slot->state == SLOT_LIVE) {
                struct block block = block_in(span, slot);
                visit(&block, context);
            }
}

struct heap_totals heap_totals(void)
{
    struct heap_totals sum = {0};
    for (unsigned i = 0; i <= MOST_ARENAS; i++) {
        struct heap_arena *arena = i < MOST_ARENAS ? &arenas[i] : &large_arena;
        quick_lock(&arena->lock);
        sum.allocations += arena->totals.allocations;
        sum.frees += arena->totals.frees;
        sum.bytes_allocated += arena->totals.bytes_allocated;
        sum.bytes_freed += arena->totals.bytes_freed;
        quick_unlock(&arena->lock);
    }
    return sum;
}
