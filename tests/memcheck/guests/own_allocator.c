// A shared library with its own malloc. With -DHAS_MORE it also has a function that libc lacks.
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

#ifdef HAS_MORE
size_t offset_in_arena(const char *block)
{
    return block - arena;
}
#endif
