// Gives red zones to the memory that MPI allocates for a window, where that is no heap block of just its size.
//
// Such memory is usually cut from a mapping that the ranks of a host share, with the library's own data and the other
// ranks' parts beside it. MPI's code is not checked, so making those bytes unaddressable stops only the program.
#include <stdlib.h>

#include "runtime/core/lock.h"
#include "runtime/tools/memcheck/checker.h"

// Beyond --redzone-size, as the heap has.
enum { EXTRA_GUARD = 48 };

// One part of a window, and how many bytes on each side of it are its red zones.
struct guarded_part {
    const void *window;
    uint64_t start, size, before, after;
    stack_id allocated;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_WINDOW_GUARDS);
static VECTOR(struct guarded_part) parts;

static void fill_red_zones(const struct guarded_part *part, uint8_t value)
{
    shadow_fill(part->start - part->before, part->before, value);
    shadow_fill(part->start + part->size, part->after, value);
}

// The library's memory around the part. Private mappings merge, so the next page of one may be the program's.
static void find_room(struct guarded_part *part)
{
    uint64_t end = part->start + part->size, most = process.options.redzone_size + EXTRA_GUARD;
    uint64_t low = align_down(part->start, process.page_size), high = align_up(end, process.page_size);
    struct heap_block block;
    struct region region;
    if (heap_find_near(part->start, &block)) {
        low = block.start;
        high = block.start + block.size;
    } else if (space_find(part->start, &region) && region.shared) {
        low = region.start;
        high = region.end;
    }
    if (low <= part->start && end <= high) {
        part->before = min_u64(most, part->start - low);
        part->after = min_u64(most, high - end);
    }
}

static void keep_clear_of(struct guarded_part *part, const struct guarded_part *other)
{
    uint64_t end = part->start + part->size, other_end = other->start + other->size;
    if (other->start < part->start)
        part->before = min_u64(part->before, part->start - min_u64(other_end, part->start));
    if (other_end > end)
        part->after = min_u64(part->after, max_u64(other->start, end) - end);
}

void memcheck_guard_window_part(const void *window, uint64_t start, uint64_t size, stack_id allocated)
{
    struct guarded_part part = {window, start, size, 0, 0, allocated};
    if (!size || process.options.mpi_internals)
        return;
    find_room(&part);
    lock_acquire(&lock);
    for (struct guarded_part *other = parts.items; other < parts.items + parts.count; other++) {
        struct guarded_part trimmed = *other;
        keep_clear_of(&part, other);
        keep_clear_of(&trimmed, &part);
        shadow_fill(other->start - other->before, other->before - trimmed.before, 0);
        shadow_fill(other->start + other->size + trimmed.after, other->after - trimmed.after, 0);
        *other = trimmed;
    }
    fill_red_zones(&part, SHADOW_NO_ACCESS);
    *VECTOR_PUSH(&parts) = part;
    lock_release(&lock);
}

void memcheck_restore_window_guards(const void *window)
{
    lock_acquire(&lock);
    for (size_t i = 0; i < parts.count; i++)
        if (parts.items[i].window == window)
            fill_red_zones(&parts.items[i], SHADOW_NO_ACCESS);
    lock_release(&lock);
}

void memcheck_unguard_window(const void *window)
{
    lock_acquire(&lock);
    for (size_t i = parts.count; i--;) {
        if (parts.items[i].window == window) {
            fill_red_zones(&parts.items[i], 0);
            parts.items[i] = parts.items[--parts.count];
        }
    }
    lock_release(&lock);
}

bool window_guards_find(uint64_t address, struct heap_block *block)
{
    uint64_t nearest = UINT64_MAX;
    lock_acquire(&lock);
    for (const struct guarded_part *part = parts.items; part < parts.items + parts.count; part++) {
        uint64_t end = part->start + part->size;
        if (address < part->start - part->before || address >= end + part->after)
            continue;
        uint64_t distance = address < part->start ? part->start - address : address < end ? 0 : address - end + 1;
        if (distance < nearest) {
            nearest = distance;
            *block = (struct heap_block){.start = part->start, .size = part->size, .allocated = part->allocated};
        }
    }
    lock_release(&lock);
    return nearest != UINT64_MAX;
}
