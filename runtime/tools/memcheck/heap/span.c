// Gets spans from the address space, and caches unused ones, because the page faults of fresh memory are slow.
//
// The quarantine makes that harder. A program that frees a 10 MiB array and allocates another must not get the same
// addresses, or a use after free would go unseen. But it may get the same pages: mremap() moves them to the new span,
// and the freed span is left *decommitted*, with its addresses reserved and no memory behind them. Cached pages beyond
// an allowance are *purged*, which gives them back to the kernel.
#include "runtime/tools/memcheck/heap/span.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/lock.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/heap/exposure.h"
#include "runtime/tools/memcheck/heap/span_index.h"

enum {
    CHUNK_SIZE = 4 << 20, // slabs are cut from these
    RECORD_CHUNK_SIZE = 1 << 20,
    SMALLEST_SLAB = 64 << 10,
    SLABS_BEFORE_PREFAULTING = 256, // until then, the unused parts of the last slabs would be much of the heap
    KEPT_BYTES = 64 << 20,
    FIRST_IDLE_ALLOWANCE = 2 << 20,
    IDLE_BEYOND_PEAK = 12 << 20,
    REMEMBERED_SIZES = 256,
    MOST_LONE_SLAB_BYTES = 12 << 20,
};

static struct slab_pool {
    uint64_t slab_size, largest_slot, most_slots;
    uint64_t chunk_next, chunk_end, slab_count;
    struct span *empty, *decommitted; // decommitted slabs have no pages of shadow, and none of data unless exposed
    uint64_t empty_bytes, chunk_exposed_size;
} pools[] = {
    {.slab_size = SMALLEST_SLAB, .largest_slot = 8 << 10, .most_slots = SMALLEST_SLAB / SMALLEST_SLOT},
    {.slab_size = 1 << 20, .largest_slot = LARGEST_SLAB_SLOT, .most_slots = (1 << 20) / (8 << 10)},
};

static struct lock lock = LOCK_INITIALIZER(LOCK_SPANS);
static _Atomic bool has_been_huge;
static uint64_t lone_slab_bytes; // in slabs whose blocks could have spans of their own
static bool reuses_lone_slots;
static struct span *spare_records; // of large spans

// Large spans whose pages are idle: those that are unused, and those whose block is in quarantine.
static struct span_list {
    VECTOR(struct span *) spans; // oldest first
    _Atomic uint64_t bytes;
} kept_large, offering;

// Idle pages beyond the allowance go back to the kernel. It grows whenever such pages would have been of use, but
// idle and busy large spans together stay near the most that were ever busy.
static _Atomic uint64_t busy_bytes, most_busy_bytes;
static _Atomic uint64_t idle_allowance = FIRST_IDLE_ALLOWANCE;
static uint64_t purged_sizes[REMEMBERED_SIZES], purged_count;

// A slab's record has room for the smallest slots. In pages that nothing has used before, the rest costs no memory.
static void *take_untouched(uint64_t size)
{
    static uint64_t next, end;
    if (size > end - next) {
        next = (uint64_t)mmap(NULL, RECORD_CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if ((void *)next == MAP_FAILED)
            fatal("out of memory");
        end = next + RECORD_CHUNK_SIZE;
    }
    next += size;
    return (void *)(next - size);
}

static struct span *new_record(uint64_t slot_count)
{
    struct span *span = take_untouched(sizeof *span + slot_count * sizeof *span->slots);
    span_index_add(span);
    return span;
}

static void place(struct span *span, uint64_t start, uint64_t size)
{
    span->start = start;
    span->size = size;
    span_index_set(start, size, span->id);
}

static void put_in(struct span_list *list, struct span *span)
{
    *VECTOR_PUSH(&list->spans) = span;
    list->bytes += span->size;
}

static struct span *take_out(struct span_list *list, size_t index)
{
    struct span **place = list->spans.items + index, *span = *place;
    memmove(place, place + 1, (--list->spans.count - index) * sizeof(struct span *));
    list->bytes -= span->size;
    return span;
}

static void release_pages(uint64_t start, uint64_t size, uint64_t exposed_size)
{
    if (exposed_size)
        exposed_pool_add(start, exposed_size);
    if (exposed_size < size)
        space_release(start + exposed_size, size - exposed_size);
}

static void release_large(struct span *span)
{
    span_index_set(span->start, span->size, 0);
    shadow_memory_unmapped(span->start, span->size);
    release_pages(span->start, span->size, span->is_decommitted ? 0 : span_exposed_size(span));
    span->next = spare_records;
    spare_records = span;
}

static void release_oldest_large(void)
{
    release_large(take_out(&kept_large, 0));
}

static uint64_t room_below_peak(void)
{
    return most_busy_bytes + most_busy_bytes / 32 + IDLE_BEYOND_PEAK - busy_bytes;
}

static bool has_too_much_idle(void)
{
    return kept_large.bytes + offering.bytes > min_u64(idle_allowance, room_below_peak());
}

static void purge_idle_pages(void)
{
    while (has_too_much_idle()) {
        bool is_unused = kept_large.spans.count;
        struct span *span = take_out(is_unused ? &kept_large : &offering, 0);
        purged_sizes[purged_count++ % REMEMBERED_SIZES] = span->size;
        if (is_unused) {
            release_large(span);
        } else {
            madvise((void *)span->start, span->size, MADV_DONTNEED);
            shadow_memory_unmapped(span->start, span->size);
            span->is_decommitted = true;
        }
    }
}

// Whether it is little larger than needed.
static bool fits(uint64_t span_size, uint64_t size)
{
    return span_size - size <= size / 8;
}

static void learn_from_miss(uint64_t size)
{
    for (uint64_t *purged = purged_sizes; purged < purged_sizes + REMEMBERED_SIZES; purged++) {
        if (fits(*purged, size)) {
            idle_allowance += *purged / 2;
            *purged = 0;
            return;
        }
    }
}

// A program also grows by touching what it allocated earlier, when nothing else would purge.
void span_purge(void)
{
    static bool had_too_much;
    if (had_too_much && has_too_much_idle()) {
        world_stop();
        lock_acquire(&lock);
        purge_idle_pages();
        lock_release(&lock);
        world_resume();
    }
    had_too_much = has_too_much_idle();
}

static void decommit_slab(struct slab_pool *pool)
{
    struct span *span = pool->empty;
    pool->empty = span->next;
    pool->empty_bytes -= span->size;
    if (!span_exposed_size(span))
        madvise((void *)span->start, span->size, MADV_DONTNEED);
    shadow_reset(span->start, span->size, SHADOW_NO_ACCESS);
    span->next = pool->decommitted;
    pool->decommitted = span;
}

// Exposed pages cost memory whether they are used or not, so they come first. A chunk of slabs lasts for ever, and
// would only be in the way of a run of them that has to grow.
static uint64_t find_pages(uint64_t size, bool is_chunk, uint64_t *exposed_size)
{
    uint64_t start = is_chunk ? exposed_pool_take(size) : exposed_pool_take_extended(size, exposed_size);
    if (is_chunk)
        *exposed_size = start ? size : 0;
    return start ? start : space_allocate(size);
}

static uint64_t map_memory(uint64_t size, uint8_t shadow, bool is_chunk, uint64_t *exposed_size)
{
    // Spans that are of no use to this request make way for it.
    purge_idle_pages();
    for (struct slab_pool *pool = pools; pool < pools + COUNT_OF(pools); pool++)
        for (uint64_t freed = 0; freed < size && pool->empty_bytes > CHUNK_SIZE / 2; freed += pool->slab_size)
            decommit_slab(pool);
    for (;;) {
        uint64_t start = find_pages(size, is_chunk, exposed_size);
        if (start && shadow_map(start, size, shadow))
            return start;
        if (start)
            release_pages(start, size, *exposed_size);
        if (!kept_large.spans.count)
            return 0;
        while (kept_large.spans.count)
            release_oldest_large();
    }
}

static struct slab_pool *pool_for(uint64_t slot_size)
{
    return &pools[slot_size > pools[0].largest_slot];
}

// Small blocks come to touch every page, and one call is quicker than a fault for each. An older kernel refuses.
static void prefault(const struct span *slab)
{
    enum { POPULATE_WRITE = 23 }; // MADV_POPULATE_WRITE, which older headers lack
    madvise((void *)slab->start, slab->size, POPULATE_WRITE);
    madvise((void *)align_down((uint64_t)shadow_of(slab->start), process.page_size), slab->size, POPULATE_WRITE);
}

static struct span *take_from_pool(struct slab_pool *pool)
{
    struct span *span = pool->empty;
    if (span) {
        pool->empty = span->next;
        pool->empty_bytes -= span->size;
        return span;
    }
    if ((span = pool->decommitted)) {
        pool->decommitted = span->next;
        return span;
    }
    if (pool->chunk_next == pool->chunk_end) {
        uint64_t chunk = map_memory(CHUNK_SIZE, SHADOW_NO_ACCESS, true, &pool->chunk_exposed_size);
        if (!chunk)
            return NULL;
        pool->chunk_next = chunk;
        pool->chunk_end = chunk + CHUNK_SIZE;
    }
    span = new_record(pool->most_slots);
    place(span, pool->chunk_next, pool->slab_size);
    span->is_exposed = pool->chunk_exposed_size;
    pool->chunk_next += pool->slab_size;
    if (pool == pools && ++pool->slab_count > SLABS_BEFORE_PREFAULTING)
        prefault(span);
    return span;
}

struct span *span_take_slab(uint64_t slot_size)
{
    lock_acquire(&lock);
    struct slab_pool *pool = pool_for(slot_size);
    bool could_be_lone = slot_size > SMALLEST_LONE_SLOT;
    bool is_refused = could_be_lone && lone_slab_bytes >= MOST_LONE_SLAB_BYTES && !pool->empty && !reuses_lone_slots;
    struct span *span = is_refused ? NULL : take_from_pool(pool);
    if (span && could_be_lone)
        lone_slab_bytes += span->size;
    lock_release(&lock);
    if (span) {
        span->slot_size = slot_size;
        span->slot_reciprocal = (1ULL << RECIPROCAL_BITS) / slot_size + 1;
        span->slot_count = span->size / slot_size;
    }
    return span;
}

// The newest that fits.
static struct span *take_fitting(struct span_list *list, uint64_t size)
{
    for (size_t i = list->spans.count; i--;)
        if (fits(list->spans.items[i]->size, size))
            return take_out(list, i);
    return NULL;
}

static struct span *new_large(uint64_t start, uint64_t size, bool is_fresh)
{
    struct span *span = spare_records;
    if (span)
        spare_records = span->next;
    else
        span = new_record(1);
    *span = (struct span){.id = span->id, .slot_size = size, .slot_count = 1, .is_large = true, .is_fresh = is_fresh};
    place(span, start, size);
    return span;
}

static struct span *take_kept_large(uint64_t size)
{
    struct span *span = take_fitting(&kept_large, size);
    if (span)
        span->is_fresh = false;
    return span;
}

// A new span with the giver's pages, as far as they go.
static struct span *move_pages(struct span *giver, uint64_t size)
{
    enum { NEW_MAPPINGS = 5 };
    uint64_t start = shadow_may_add_mappings(NEW_MAPPINGS) ? space_allocate(size) : 0;
    if (!start)
        return NULL;
    void *from = (void *)giver->start;
    giver->is_decommitted = mremap(from, giver->size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED;
    // A program that reads the freed block goes on, after its finding.
    if (giver->is_decommitted &&
        mmap(from, giver->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != from)
        fatal("cannot map %lu bytes of heap again: %m", giver->size);
    bool is_anonymous = giver->has_anonymous_shadow;
    if (!giver->is_decommitted || !shadow_relocate(start, size, giver->start, giver->size, &is_anonymous)) {
        space_release(start, size);
        return NULL;
    }
    struct span *span = new_large(start, size, false);
    span->has_anonymous_shadow = is_anonymous;
    return span;
}

// The quarantine then costs no memory, and a program that keeps replacing its arrays stays in the cache.
static struct span *take_offered_pages(uint64_t least_size)
{
    struct span *giver = take_fitting(&offering, least_size);
    return giver ? move_pages(giver, giver->size) : NULL;
}

// For a program whose blocks have too many sizes to keep some of each: only the difference needs fresh pages.
static struct span *take_nearest_pages(uint64_t size)
{
    if (idle_allowance < room_below_peak() || !has_too_much_idle() || size > LARGEST_KEPT_SPAN)
        return NULL;
    struct span_list *lists[] = {&kept_large, &offering}, *home = NULL;
    uint64_t least_difference = UINT64_MAX, index = 0;
    for (struct span_list **list = lists; list < lists + COUNT_OF(lists); list++) {
        for (size_t i = 0; i < (*list)->spans.count; i++) {
            const struct span *span = (*list)->spans.items[i];
            uint64_t difference = max_u64(span->size, size) - min_u64(span->size, size);
            if (difference < least_difference && span->size >= size / 4 && !span->was_mostly_unused &&
                !span_exposed_size(span)) {
                least_difference = difference;
                home = *list;
                index = i;
            }
        }
    }
    if (!home)
        return NULL;
    struct span *giver = take_out(home, index), *span = move_pages(giver, size);
    if (home == &kept_large)
        release_large(giver);
    purge_idle_pages();
    return span;
}

struct span *span_take_large(uint64_t size, uint8_t fresh_shadow)
{
    size = align_up(size, process.page_size);
    lock_acquire(&lock);
    uint64_t most_before = most_busy_bytes;
    most_busy_bytes = max_u64(most_before, busy_bytes + size);
    busy_bytes += size;
    struct span *span = take_kept_large(size);
    if (!span)
        span = take_offered_pages(size);
    if (!span) {
        learn_from_miss(size);
        span = take_nearest_pages(size);
    }
    uint64_t exposed_size = 0, start = span ? 0 : map_memory(size, fresh_shadow, false, &exposed_size);
    if (start) {
        span = new_large(start, size, true);
        span->inherited_size = exposed_size;
    }
    if (span) {
        span->busy_size = size;
    } else {
        busy_bytes -= size;
        most_busy_bytes = most_before;
    }
    lock_release(&lock);
    if (size >= HUGE_SPAN)
        has_been_huge = true;
    return span;
}

static void count_as_idle(struct span *span)
{
    busy_bytes -= span->busy_size;
    span->busy_size = 0;
}

bool span_has_been_huge(void)
{
    return has_been_huge;
}

void span_offer_pages(struct span *span)
{
    lock_acquire(&lock);
    count_as_idle(span);
    reuses_lone_slots |= span->size <= LARGEST_SLAB_SLOT;
    if (!span_exposed_size(span))
        put_in(&offering, span);
    lock_release(&lock);
}

static void keep_large(struct span *span)
{
    count_as_idle(span);
    free(span->nonzero_hints);
    span->nonzero_hints = NULL;
    for (size_t i = 0; !span->is_decommitted && i < offering.spans.count; i++)
        if (offering.spans.items[i] == span)
            take_out(&offering, i);
    if (span->is_decommitted || span->size > LARGEST_KEPT_SPAN) {
        release_large(span);
        return;
    }
    put_in(&kept_large, span);
    while (kept_large.bytes > KEPT_BYTES)
        release_oldest_large();
}

static void keep_slab(struct span *span)
{
    struct slab_pool *pool = pool_for(span->slot_size);
    if (span->slot_size > SMALLEST_LONE_SLOT)
        lone_slab_bytes -= span->size;
    span->next = pool->empty;
    pool->empty = span;
    pool->empty_bytes += span->size;
    if (pool->empty_bytes > KEPT_BYTES)
        decommit_slab(pool);
}

void span_give_back(struct span *span)
{
    span->slots_carved = span->first_free = span->moves = 0;
    lock_acquire(&lock);
    if (span->is_large)
        keep_large(span);
    else
        keep_slab(span);
    lock_release(&lock);
}
