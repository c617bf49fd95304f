// A shared library with its own malloc, as jemalloc is.
#include <stddef.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    used += (size + 15) & -16;
    return arena + used - ((size + 15) & -16);
}

void free(void *block)
{
}
