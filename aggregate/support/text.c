// Formatting of numbers and errors.
#include "aggregate/support/text.h"

#include <inttypes.h>
#include <stdlib.h>

bool fail(char **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *error = xvasprintf(format, arguments);
    va_end(arguments);
    return false;
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = xvasprintf(format, arguments);
    va_end(arguments);
    // One write, so that the line stays whole among those of other processes.
    struct text buffer;
    put_escaped(text_open(&buffer), line, ESCAPE_LINE);
    fprintf(stderr, "mpigrind: %s\n", text_close(&buffer));
    free(buffer.bytes);
    free(line);
}

struct short_text with_commas(uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct short_text result = {0};
    char *end = result.text;
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

struct short_text abbreviated(double number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    while (number >= 999.5 && prefix + 1 < COUNT_OF(prefixes)) {
        number /= 1000;
        prefix++;
    }
    int decimals = number >= 99.95 || (!prefix && number == (int)number) ? 0 : number >= 9.995 ? 1 : 2;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f%s", decimals, number, prefixes[prefix]);
    return result;
}

struct short_text percentage(double part, double whole)
{
    struct short_text result = {"-"};
    if (whole > 0)
        snprintf(result.text, sizeof result.text, "%.1f%%", 100 * part / whole);
    return result;
}
