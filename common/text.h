// A string built with stdio.
#pragma once

#include <stdio.h>

#include "common/base.h"

// It must not move while it is open.
struct text {
    FILE *stream;
    char *bytes;
    size_t size;
};

// Returns `stream`.
static inline FILE *text_open(struct text *text)
{
    *text = (struct text){0};
    text->stream = open_memstream(&text->bytes, &text->size);
    if (!text->stream)
        fatal("out of memory");
    return text->stream;
}

// Returns the bytes, which end in NUL and which the caller frees. Their count stays in `size`.
static inline char *text_close(struct text *text)
{
    if (fclose(text->stream) != 0 || !text->bytes)
        fatal("out of memory");
    return text->bytes;
}
