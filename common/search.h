// Binary search.
#pragma once

#include <stddef.h>

// Sets the variable `index` to the first of 0 to `count` at which `is_before` is false. That is an expression in
// `index`, and must be true for all earlier ones.
#define LOWER_BOUND(index, count, is_before)                                                                           \
    do {                                                                                                               \
        size_t bound_low = 0;                                                                                          \
        for (size_t bound_high = (count); bound_low < bound_high;) {                                                   \
            (index) = bound_low + (bound_high - bound_low) / 2;                                                        \
            if (is_before)                                                                                             \
                bound_low = (index) + 1;                                                                               \
            else                                                                                                       \
                bound_high = (index);                                                                                  \
        }                                                                                                              \
        (index) = bound_low;                                                                                           \
    } while (0)
