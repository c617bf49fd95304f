// Allocation that never returns NULL, and the last-resort error exit.
#include "common/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void fatal(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "mpigrind: %s\n", message);
    _exit(EXIT_OWN_FAILURE);
}

static void *allocated(void *block)
{
    if (!block)
        fatal("out of memory");
    return block;
}

void *xmalloc(size_t size)
{
    return allocated(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size ? size : 1));
}

void *xcalloc_table(size_t count, size_t size)
{
    size_t bytes = count * size;
    if (bytes < HUGE_PAGE_SIZE)
        return xcalloc(count, size);
    void *table = allocated(aligned_alloc(HUGE_PAGE_SIZE, align_up(bytes, HUGE_PAGE_SIZE)));
    madvise(table, bytes, MADV_HUGEPAGE);
    return memset(table, 0, bytes);
}

void *xrealloc(void *block, size_t size)
{
    return allocated(realloc(block, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text = NULL;
    return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}

void *vector_reserve(void *items, size_t wanted, size_t *capacity, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = max_u64(max_u64(wanted, 8), *capacity * 2);
    return xrealloc(items, *capacity * item_size);
}
