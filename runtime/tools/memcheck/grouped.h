// Numbers as Memcheck's log has them, in groups of three digits whatever the locale.
#pragma once

#include <stdio.h>

#include "common/base.h"

struct grouped {
    char text[28];
};

static inline struct grouped grouped(uint64_t number)
{
    struct grouped result;
    char digits[21], *next = result.text;
    int count = snprintf(digits, sizeof digits, "%lu", number);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    *next = '\0';
    return result;
}
