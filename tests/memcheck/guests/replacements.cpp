// Replacements for operator new and delete, of the kind that a macro chooses.
#include <stddef.h>
#include <stdlib.h>

#if defined(HELPER) // with a header, by way of another function
__attribute__((noinline)) static void *take(size_t size) { return (char *)malloc(size + 16) + 16; }
__attribute__((noinline)) static void give(void *block) { free((char *)block - 16); }
#elif defined(POOL) // the last block that was released serves the next request
static void *spare;
static void *take(size_t size)
{
    void *block = spare ? spare : malloc(256);
    spare = nullptr;
    return block;
}
static void give(void *block)
{
    if (spare)
        free(block);
    else
        spare = block;
}
#else
#define take malloc
#define give free
#endif

void *operator new(size_t size)
{
    return take(size);
}
void *operator new[](size_t size) { return take(size); }
void operator delete(void *block) noexcept { give(block); }
void operator delete[](void *block) noexcept { give(block); }
void operator delete(void *block, size_t) noexcept { give(block); }

// Only this file can inline the operators.
int *make_array() { return new int[4]; }
void drop_one(int *block) { delete block; }
