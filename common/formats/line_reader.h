// Reads a small text file that a person wrote, a line at a time, with any kind of line ending. Blank lines, and
// lines that start with #, are skipped.
#pragma once

#include "common/base.h"

struct line_reader {
    const char *path;
    unsigned number; // of the line last read, from 1
    char *text, *next;
};

// Returns NULL, or a message that the caller frees, in which `what` names the kind of file. Close it either way.
char *line_reader_open(struct line_reader *reader, const char *path, const char *what);
void line_reader_close(struct line_reader *reader);

// The next line with no blanks at its ends, or NULL. The caller may change it, and it lasts until the reader closes.
char *line_reader_next(struct line_reader *reader);

// "PATH:LINE: message", which the caller frees.
char *line_reader_error(const struct line_reader *reader, const char *format, ...) PRINTF_LIKE(2);

// Cuts the blanks off the end in place, and returns the place after those at the start.
char *trim_blanks(char *text);
