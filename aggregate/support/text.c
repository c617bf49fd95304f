// Formatting of numbers and errors, and escaping.
#include "aggregate/support/text.h"

#include <inttypes.h>
#include <stdlib.h>

char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        fatal("out of memory");
    return text;
}

bool fail(char **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *error = format_list(format, arguments);
    va_end(arguments);
    return false;
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = format_list(format, arguments);
    va_end(arguments);
    // One write, so that the line stays whole among those of other processes.
    struct text_buffer buffer;
    put_escaped(text_buffer_open(&buffer), line, ESCAPE_LINE);
    fprintf(stderr, "mpigrind: %s\n", text_buffer_close(&buffer));
    free(buffer.text);
    free(line);
}

FILE *text_buffer_open(struct text_buffer *buffer)
{
    *buffer = (struct text_buffer){0};
    buffer->stream = open_memstream(&buffer->text, &buffer->size);
    if (!buffer->stream)
        fatal("out of memory");
    return buffer->stream;
}

char *text_buffer_close(struct text_buffer *buffer)
{
    if (fclose(buffer->stream) != 0 || !buffer->text)
        fatal("out of memory");
    return buffer->text;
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

uint32_t next_character(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return INVALID_CHARACTER;
    int more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    uint32_t character = bytes[0] & (0x3f >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return INVALID_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = character >= 0xd800 && character < 0xe000;
    if (character < smallest[more] || character > 0x10ffff || is_surrogate || (character | 1) == 0xffff)
        return INVALID_CHARACTER;
    *text += more;
    return character;
}

// Returns false for a character that stands for itself.
static bool put_special(FILE *stream, uint32_t character, enum escaping escaping)
{
    bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
    bool is_markup = character == '<' || character == '>' || character == '&';
    if (character == INVALID_CHARACTER)
        fputs("\xef\xbf\xbd", stream);
    else if (escaping == ESCAPE_JSON && (character == '"' || character == '\\'))
        fprintf(stream, "\\%c", (char)character);
    else if (escaping == ESCAPE_JSON && (is_control || character == '<'))
        fprintf(stream, "\\u%04x", character);
    else if (escaping == ESCAPE_XML && is_markup)
        fputs(character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;", stream);
    else if (escaping == ESCAPE_XML && (character == '"' || character == '\n' || character == '\t'))
        fprintf(stream, "&#%u;", character);
    else if (escaping == ESCAPE_CSV && character == '"')
        fputs("\"\"", stream);
    else if (is_control)
        fprintf(stream, "\\x%02x", character);
    else
        return false;
    return true;
}

void put_escaped(FILE *stream, const char *text, enum escaping escaping)
{
    bool is_quoted = escaping == ESCAPE_JSON || escaping == ESCAPE_CSV;
    if (is_quoted)
        fputc('"', stream);
    if (escaping == ESCAPE_CSV && text[0] && strchr("=+-@", text[0]))
        fputc('\'', stream);
    while (*text) {
        const char *start = text;
        if (!put_special(stream, next_character(&text), escaping))
            fwrite_unlocked(start, 1, text - start, stream);
    }
    if (is_quoted)
        fputc('"', stream);
}
