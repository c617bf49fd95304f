// Reads and changes the shadow of very long ranges, such as the buffer of a large receive, without making it resident.
//
// Writing shadow takes a page of memory for each page of the guest's, and even reading a pattern's pages counts them as
// resident. So these go a piece at a time, and map a piece afresh wherever all its bytes end up the same.
#include <string.h>

#include "runtime/services/shadow/shadow.h"
#include "runtime/services/shadow/value_origins.h"

enum { PIECE = 1 << 20 };

// How many bytes at the start have a shadow of 0, in whole steps. Lean code reads a word at a time, and libc is several
// times as fast with its vectors.
static uint64_t clear_length(uint64_t start, uint64_t size)
{
    static uint8_t zeros[4096];
    uint64_t at = 0, run_end;
    if (size < 2 * sizeof zeros || start >= GUEST_WINDOW_END ||
        page_state_run(start, start + min_u64(size, GUEST_WINDOW_END - start), &run_end) != PAGE_MIRRORED)
        return 0;
    while (start + at + sizeof zeros <= run_end && !memcmp(shadow_of(start + at), zeros, sizeof zeros))
        at += sizeof zeros;
    return at;
}

uint64_t shadow_find_in_bulk(uint64_t start, uint64_t size, uint8_t flags)
{
    uint64_t clear = clear_length(start, size);
    return clear + shadow_find(start + clear, size - clear, flags);
}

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
    uint64_t clear = clear_length(start, size);
    shadow_define(start + clear, size - clear);
}

void shadow_define_exclusive(uint64_t start, uint64_t size)
{
    if (tracks_value_origins())
        shadow_define(start, size);
    else if (shadow_is_long(start, size))
        shadow_change_long(start, size, &(struct shadow_change){defined_byte, define_range, SHADOW_DEFINEDNESS});
    else
        define_range(start, size, 0);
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
        return shadow_find_in_bulk(start, size, flags);
    for (uint64_t at = 0, length; at < size; at += length) {
        length = piece_length(start + at, size - at);
        uint64_t found = shadow_find_in_bulk(start + at, length, flags);
        if (found < length)
            return at + found;
        drop_if_uniform(start + at, length);
    }
    return size;
}
