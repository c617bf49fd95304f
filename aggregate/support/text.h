// Small things to do with strings, and writing any bytes safely into each kind of output.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base.h"
#include "common/compare.h"
#include "common/files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

// The caller frees the result.
char *format_list(const char *format, va_list arguments) __attribute__((returns_nonnull));
// Sets *error to a line that the caller frees, and returns false.
bool fail(char **error, const char *format, ...) PRINTF_LIKE(2);
// Prints "mpigrind: " and one line to stderr.
void complain(const char *format, ...) PRINTF_LIKE(1);

// A stream that writes to memory. The caller frees `text` after closing it.
struct text_buffer {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *text_buffer_open(struct text_buffer *buffer) __attribute__((returns_nonnull));
char *text_buffer_close(struct text_buffer *buffer) __attribute__((returns_nonnull));

// Returned by value, so that one printf can hold several: with_commas(n).text.
struct short_text {
    char text[40];
};

struct short_text with_commas(uint64_t number);
// At most three significant digits: 950, 12.3k, 4.00G.
struct short_text abbreviated(double number);
struct short_text percentage(double part, double whole);

enum { INVALID_CHARACTER = 0xfffd };

// Steps over one UTF-8 character, or over one byte that starts none.
uint32_t next_character(const char **text);

enum escaping {
    ESCAPE_LINE, // for terminals and line-based formats: control characters become \xNN
    ESCAPE_JSON, // with its quotes; safe inside an HTML script element too
    ESCAPE_XML,  // for content or an attribute
    ESCAPE_CSV,  // with its quotes; a spreadsheet never takes it for a formula
};

// The output is always valid UTF-8.
void put_escaped(FILE *stream, const char *text, enum escaping escaping);
