// In the debug build the linker sends the runtime's calls of the allocator here. Nearly all use of libc allocates, so
// this is where lean code that forgot host_enter() shows, long before it corrupts the guest's thread-local data.
#include "runtime/core/rules.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size), *__wrap_realloc(void *block, size_t size);
void __real_free(void *block), __wrap_free(void *block);

void *__wrap_malloc(size_t size)
{
    rules_require_libc("malloc");
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    rules_require_libc("calloc");
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
    rules_require_libc("realloc");
    return __real_realloc(block, size);
}

void __wrap_free(void *block)
{
    rules_require_libc("free");
    __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier)
