// Decimal numbers in text.
#pragma once

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

// Reads decimal digits and moves past them. Returns false if there are none, or if the number is too large.
static inline bool take_number(const char **text, long *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    errno = 0;
    *number = strtol(*text, &end, 10);
    *text = end;
    return errno == 0;
}
