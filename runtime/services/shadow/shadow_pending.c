// Marks the buffers of unfinished MPI operations. They are large and their shadow is mostly uniform, so this file
// is not lean: it compares and fills long pieces with libc's vector routines.
#include <string.h>

#include "runtime/services/shadow/shadow.h"

enum { LONG_PIECE = 16 << 10, SHORT_PIECE = 256 };

bool shadow_has_pending;

// `flags` is 0 to clear.
static inline uint8_t changed(uint8_t shadow, uint8_t flags)
{
    if (flags)
        return shadow == SHADOW_NO_ACCESS ? shadow : shadow | flags;
    return shadow & SHADOW_PENDING ? shadow & ~(SHADOW_PENDING | SHADOW_NO_ACCESS) : shadow;
}

static bool change_if_uniform(uint8_t *shadow, uint64_t size, uint8_t flags)
{
    if (memcmp(shadow, shadow + 1, size - 1) != 0)
        return false;
    if (changed(*shadow, flags) != *shadow)
        memset(shadow, changed(*shadow, flags), size);
    return true;
}

static void change_piece(uint8_t *shadow, uint64_t size, uint8_t flags)
{
    if (size > SHORT_PIECE && change_if_uniform(shadow, size, flags))
        return;
    for (uint64_t at = 0; at < size; at += SHORT_PIECE) {
        uint64_t length = min_u64(size - at, SHORT_PIECE);
        if (!change_if_uniform(shadow + at, length, flags))
            for (uint64_t i = at; i < at + length; i++)
                shadow[i] = changed(shadow[i], flags);
    }
}

static void change(uint64_t start, uint64_t size, uint8_t flags)
{
    for (uint64_t end = start + min_u64(size, UINT64_MAX - start), stop; start < end; start = stop)
        if (page_state_run(start, end, &stop) == PAGE_MIRRORED)
            for (; start < stop; start += LONG_PIECE)
                change_piece(shadow_of(start), min_u64(stop - start, LONG_PIECE), flags);
}

void shadow_set_pending(uint64_t start, uint64_t size, uint8_t access_flags)
{
    shadow_has_pending = true;
    if (shadow_is_long(start, size))
        shadow_change_long(start, size, &(struct shadow_change){changed, change, access_flags | SHADOW_PENDING});
    else
        change(start, size, access_flags | SHADOW_PENDING);
}

void shadow_clear_pending(uint64_t start, uint64_t size)
{
    if (shadow_is_long(start, size))
        shadow_change_long(start, size, &(struct shadow_change){changed, change, 0});
    else
        change(start, size, 0);
}
