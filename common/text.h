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

static inline void text_open(struct text *text)
{
    text->stream = open_memstream(&text->bytes, &text->size);
    if (!text->stream)
        fatal("out of memory");
}

// Returns the bytes, which end in NUL and which the caller frees. Their count stays in `size`.
static inline char *text_close(struct text *text)
{
    if (fclose(text->stream) != 0)
        fatal("out of memory");
    return text->bytes;
}
