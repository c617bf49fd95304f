// Reads the whole file at once and cuts it into lines in place.
#include "common/formats/line_reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/formats/utf8.h"

#define UTF8_NO_BREAK_SPACE "\xc2\xa0"

enum { MAX_MIB = 64 };

// Text that is pasted from a web page has them.
static void replace_no_break_spaces(char *text)
{
    char *to = text;
    for (; *text; text++) {
        bool is_space = !strncmp(text, UTF8_NO_BREAK_SPACE, 2);
        *to++ = is_space ? ' ' : *text;
        text += is_space;
    }
    *to = 0;
}

char *line_reader_open(struct line_reader *reader, const char *path, const char *what)
{
    *reader = (struct line_reader){.path = path};
    // Unlike read_file(), this takes a pipe, such as a shell's <(command). One byte past the limit shows an excess.
    size_t size = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    reader->text = file < 0 ? NULL : read_descriptor(file, (MAX_MIB << 20) + 1, &size);
    int error = errno;
    if (file >= 0)
        close(file);
    if (!reader->text)
        return xasprintf("cannot read the %s %s: %s", what, path, strerror(error));
    if (strlen(reader->text) < size)
        return xasprintf("the %s %s is not plain text: save it as UTF-8", what, path);
    if (size > MAX_MIB << 20)
        return xasprintf("the %s %s is larger than %d MiB", what, path, MAX_MIB);
    replace_no_break_spaces(reader->text);
    reader->next = reader->text;
    return NULL;
}

void line_reader_close(struct line_reader *reader)
{
    free(reader->text);
    reader->text = reader->next = NULL;
}

char *trim_blanks(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = 0;
    return text + strspn(text, " \t\f\v");
}

char *line_reader_next(struct line_reader *reader)
{
    while (reader->next && *reader->next) {
        char *line = reader->next;
        char *end = line + strcspn(line, "\r\n");
        reader->next = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *end = 0;
        reader->number++;
        // Files that were joined with cat have marks in the middle.
        line = trim_blanks(line + byte_order_mark_size(line));
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

char *line_reader_error(const struct line_reader *reader, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return xasprintf("%s:%u: %s", reader->path, reader->number, message);
}
