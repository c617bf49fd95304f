// Formatting of numbers and errors.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base.h"
#include "common/compare.h"
#include "common/files.h"
#include "common/formats/escaping.h"
#include "common/formats/utf8.h"
#include "common/text.h"

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

// Sets *error to a line that the caller frees, and returns false.
bool fail(char **error, const char *format, ...) PRINTF_LIKE(2);
// Prints "mpigrind: " and one line to stderr.
void complain(const char *format, ...) PRINTF_LIKE(1);

// Returned by value, so that one printf can hold several: with_commas(n).text.
struct short_text {
    char text[40];
};

struct short_text with_commas(uint64_t number);
// At most three significant digits: 950, 12.3k, 4.00G.
struct short_text abbreviated(double number);
struct short_text percentage(double part, double whole);
