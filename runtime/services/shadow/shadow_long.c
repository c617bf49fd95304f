// Reads and changes the shadow of very long ranges, such as the buffer of a large receive, without making it resident.
//
// Writing shadow takes a page of memory for each page of the guest's, and even reading a pattern's pages counts them as
// resident. So these go a piece at a time, and map a piece afresh wherever all its bytes end up the same.
#include <string.h>

#include "runtime/services/shadow/shadow.h"
#include "runtime/services/shadow/value_origins.h"

enum { PIECE = 1 << 20 };

// Up to the next boundary between pieces, which are aligned in shadow memory.
static uint64_t piece_length(uint64_t start, uint64_t size)
{
    return min_u64(size, PIECE - (start + SHADOW_OFFSET) % PIECE);
}

static bool is_uniform_piece(uint64_t start, uint64_t length)
{
    uint64_t run_end;
    return length == PIECE && page_state_run(start, start + length, &run_end) == PAGE_MIRRORED &&
           run_end == start + length && !page_is_shared(start) && !page_is_shared(start + length - 1) &&
           !memcmp(shadow_of(start), shadow_of(start) + 1, length - 1);
}

void shadow_change_long(uint64_t start, uint64_t size, const struct shadow_change *change)
{
    for (uint64_t length; size; start += length, size -= length) {
        length = piece_length(start, size);
        bool is_uniform = is_uniform_piece(start, length);
        uint8_t before = is_uniform ? *shadow_of(start) : 0, after = change->byte(before, change->flags);
        if (!is_uniform || ((before || after) && !shadow_replace_pages((uint64_t)shadow_of(start), length, after)))
            change->range(start, length, change->flags);
    }
}

// Beyond the memory that a process can have, a size is a mistake, and the functions for any size soon find its end.
bool shadow_is_long(uint64_t start, uint64_t size)
{
    return size >= SHADOW_LONG_RANGE && start < GUEST_WINDOW_END && size <= GUEST_WINDOW_END - start;
}

static uint8_t defined_byte(uint8_t shadow, uint8_t flags)
{
    return shadow & ~flags;
}

static void define_range(uint64_t start, uint64_t size, uint8_t flags)
{
    (void)flags;
    shadow_define(start, size);
}

void shadow_define_exclusive(uint64_t start, uint64_t size)
{
    if (shadow_is_long(start, size) && !tracks_value_origins())
        shadow_change_long(start, size, &(struct shadow_change){defined_byte, define_range, SHADOW_DEFINEDNESS});
    else
        shadow_define(start, size);
}

// For a piece that has been read. The zero page is never counted as resident.
static void drop_if_uniform(uint64_t start, uint64_t length)
{
    if (is_uniform_piece(start, length) && *shadow_of(start))
        shadow_replace_pages((uint64_t)shadow_of(start), length, *shadow_of(start));
}

void shadow_copy_to_new_block(uint64_t to, uint64_t from, uint64_t size)
{
    if (!shadow_is_long(from, size) || process.options.track_origins != ORIGINS_NO) {
        shadow_copy(to, from, size);
        return;
    }
    for (uint64_t at = 0, length, dropped = piece_length(from, size); at < size; at += length) {
        length = piece_length(to + at, size - at);
        bool is_plain = is_uniform_piece(from + at, length) && !(*shadow_of(from + at) & ~SHADOW_UNDEFINED);
        if (!is_plain || !shadow_replace_pages((uint64_t)shadow_of(to + at), length, *shadow_of(from + at)))
            shadow_copy(to + at, from + at, length);
        for (; dropped + PIECE <= at + length; dropped += PIECE)
            drop_if_uniform(from + dropped, PIECE);
    }
}

uint64_t shadow_find_exclusive(uint64_t start, uint64_t size, uint8_t flags)
{
    if (!shadow_is_long(start, size))
        return shadow_find(start, size, flags);
    for (uint64_t at = 0, length; at < size; at += length) {
        length = piece_length(start + at, size - at);
        uint64_t found = shadow_find(start + at, length, flags);
        if (found < length)
            return at + found;
        drop_if_uniform(start + at, length);
    }
    return size;
}
