// Gives the bytes of a block one value of shadow, in the quickest way for its size.
#pragma once

#include <string.h>

#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/heap/span.h"

enum { SMALLEST_REMAPPED = 256 << 10 };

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

// Mapping is quicker than filling, but then each page that is used costs a fault.
static inline void set_large_shadow(uint64_t start, uint64_t size, uint8_t value, bool little_used)
{
    if (size > LARGEST_KEPT_SPAN || (size >= SMALLEST_REMAPPED && little_used))
        shadow_reset(start, size, value);
    else
        memset(shadow_of(start), value, size);
}
