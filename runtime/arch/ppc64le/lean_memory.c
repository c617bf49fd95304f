// The memory functions of lean context, which leave the vector registers alone. lean.h gives them their names.
#include <stdint.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

static void copy_forwards(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t done = 0;
    for (; size - done >= sizeof(any_word); done += sizeof(any_word))
        *(any_word *)(to + done) = *(const any_word *)(from + done);
    for (; done < size; done++)
        to[done] = from[done];
}

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    copy_forwards(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        copy_forwards(to, from, size);
    else
        while (size--)
            ((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    return to;
}

void *memset(void *to, int value, size_t size)
{
    uint8_t *bytes = to;
    size_t done = 0;
    for (; size - done >= sizeof(any_word); done += sizeof(any_word))
        *(any_word *)(bytes + done) = (uint8_t)value * 0x0101010101010101ULL;
    for (; done < size; done++)
        bytes[done] = (uint8_t)value;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}
