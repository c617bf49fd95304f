// The table of the guest's mappings: a sorted array in which equal neighbours are merged.
#include "runtime/core/layout.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/core/lock.h"
#include "runtime/core/process.h"

struct shadow_plane shadow_plane;

static VECTOR(struct region) regions;
static struct lock lock = LOCK_INITIALIZER(LOCK_ADDRESS_SPACE);
static __thread unsigned lock_depth;

void space_lock(void)
{
    if (lock_depth++ == 0)
        lock_acquire(&lock);
}

void space_unlock(void)
{
    if (--lock_depth == 0)
        lock_release(&lock);
}

static size_t first_ending_above(uint64_t address)
{
    size_t low = 0, high = regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool space_next(uint64_t address, struct region *region)
{
    space_lock();
    size_t index = first_ending_above(address);
    bool found = index < regions.count;
    if (found)
        *region = regions.items[index];
    space_unlock();
    return found;
}

bool space_find(uint64_t address, struct region *region)
{
    return space_next(address, region) && region->start <= address;
}

bool space_is_free(uint64_t start, uint64_t end)
{
    struct region region;
    return !space_next(start, &region) || region.start >= end;
}

static uint64_t first_fit(uint64_t start, uint64_t end, uint64_t size, uint64_t alignment)
{
    for (size_t index = first_ending_above(start); index < regions.count; index++) {
        if (regions.items[index].start >= start + size || start >= end)
            break;
        start = align_up(regions.items[index].end, alignment);
    }
    return start < end && size <= end - start ? start : 0;
}

uint64_t space_place(enum zone zone, uint64_t size)
{
    static const struct {
        uint64_t start, end;
    } zones[] = {
        [ZONE_CODE] = {CODE_ZONE_START, CODE_ZONE_END},     [ZONE_CACHES] = {CODE_ZONE_END, CACHE_ZONE_END},
        [ZONE_LOW] = {CODE_ZONE_START, LOW_ZONE_END},       [ZONE_MAPPINGS] = {MAPPING_ZONE_START, STACK_TOP},
        [ZONE_HEAP] = {HEAP_ZONE_START, STACK_TOP},         [ZONE_FOREIGN] = {GUEST_WINDOW_END, FOREIGN_ZONE_END},
        [ZONE_APART] = {APART_ZONE_START, HEAP_ZONE_START},
    };
    // The kernel aligns a mapping of whole huge pages, so that it can use them.
    if (size > FOREIGN_ZONE_END)
        return 0;
    uint64_t start = first_fit(zones[zone].start, zones[zone].end, size,
                               size % HUGE_PAGE_SIZE || zone == ZONE_APART ? 1 : HUGE_PAGE_SIZE);
    if (!start && zone != ZONE_LOW)
        start = first_fit(MAPPING_ZONE_START, STACK_TOP, size, 1);
    return start;
}

static void insert_at(size_t index, struct region region)
{
    (void)VECTOR_PUSH(&regions);
    memmove(&regions.items[index + 1], &regions.items[index], (regions.count - 1 - index) * sizeof region);
    regions.items[index] = region;
}

static void erase(size_t first, size_t past)
{
    memmove(&regions.items[first], &regions.items[past], (regions.count - past) * sizeof *regions.items);
    regions.count -= past - first;
}

// Returns the index of the first region from `address` on.
static size_t split_at(uint64_t address)
{
    size_t index = first_ending_above(address);
    if (index == regions.count || regions.items[index].start >= address)
        return index;
    struct region upper = regions.items[index];
    upper.start = regions.items[index].end = address;
    insert_at(index + 1, upper);
    return index + 1;
}

void space_remove(uint64_t start, uint64_t end)
{
    size_t first = split_at(start);
    size_t past = split_at(end);
    if (past > first)
        erase(first, past);
}

static void merge_with_next(size_t index)
{
    if (index + 1 >= regions.count)
        return;
    struct region *lower = &regions.items[index];
    const struct region *upper = lower + 1;
    // A shared mapping keeps its bounds, which shmdt needs.
    if (lower->end != upper->start || lower->protection != upper->protection || lower->kind != upper->kind ||
        lower->shared || upper->shared || lower->kind == REGION_RUNTIME)
        return;
    lower->end = upper->end;
    erase(index + 1, index + 2);
}

void space_insert(struct region region)
{
    space_remove(region.start, region.end);
    size_t index = first_ending_above(region.start);
    insert_at(index, region);
    merge_with_next(index);
    if (index)
        merge_with_next(index - 1);
}

static bool map_at(struct region region)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | (region.kind == REGION_RUNTIME ? MAP_NORESERVE : 0);
    if (mmap((void *)region.start, region.end - region.start, region.protection, flags, -1, 0) == MAP_FAILED)
        return false;
    space_insert(region);
    return true;
}

uint64_t space_map_new(enum zone zone, uint64_t size, int protection, enum region_kind kind)
{
    size = align_up(size, process.page_size);
    space_lock();
    uint64_t start = size ? space_place(zone, size) : 0;
    if (start && !map_at((struct region){start, start + size, protection, kind, false}))
        start = 0;
    space_unlock();
    return start;
}

uint64_t space_allocate_apart(uint64_t size)
{
    return space_map_new(ZONE_APART, size, PROT_READ | PROT_WRITE, REGION_HEAP);
}

bool space_allocate_at(uint64_t start, uint64_t size)
{
    space_lock();
    bool is_mapped = start + size <= STACK_TOP && space_is_free(start, start + size) &&
                     map_at((struct region){start, start + size, PROT_READ | PROT_WRITE, REGION_HEAP, false});
    space_unlock();
    return is_mapped;
}

uint64_t space_allocate(uint64_t size)
{
    return space_map_new(ZONE_HEAP, size, PROT_READ | PROT_WRITE, REGION_HEAP);
}

void space_release(uint64_t start, uint64_t size)
{
    size = align_up(size, process.page_size);
    space_lock();
    munmap((void *)start, size);
    space_remove(start, start + size);
    space_unlock();
}
