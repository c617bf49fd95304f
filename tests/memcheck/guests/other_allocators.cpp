// Uses whichever of jemalloc, tcmalloc, mimalloc and TBB's allocator it is given, rightly and then wrongly.
#include <cassert>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>

#define WEAK extern "C" __attribute__((weak))
WEAK void *mallocx(size_t, int);
WEAK void *rallocx(void *, size_t, int);
WEAK size_t nallocx(size_t, int);
WEAK size_t sallocx(void *, int);
WEAK void sdallocx(void *, size_t, int);
WEAK void *tc_malloc(size_t);
WEAK void *tc_realloc(void *, size_t);
WEAK size_t tc_malloc_size(void *);
WEAK void tc_delete(void *);
WEAK void *mi_zalloc_aligned(size_t, size_t);
WEAK void *mi_rezalloc(void *, size_t);
WEAK char *mi_strndup(const char *, size_t);
WEAK size_t mi_usable_size(void *);
WEAK void mi_free(void *);
WEAK void *mi_heap_new();
WEAK void *mi_heap_malloc(void *, size_t);
WEAK void *scalable_aligned_malloc(size_t, size_t);
WEAK void *scalable_realloc(void *, size_t);
WEAK size_t scalable_msize(void *);
WEAK void scalable_free(void *);

struct alignas(128) Line {
    char bytes[128];
};

static volatile char seen;

// A block of 40 bytes from the library's own entry points.
static char *use_own_entry_points()
{
    char *block;
    if (mallocx) {
        enum { ALIGN_256 = 8,
               ZERO = 0x40,
               FIRST_ARENA = 1 << 20 };
        sdallocx(rallocx(mallocx(8, FIRST_ARENA), 99, FIRST_ARENA), 99, 0);
        block = (char *)rallocx(mallocx(8, ZERO), nallocx(40, 0), ALIGN_256 | ZERO);
        assert((uintptr_t)block % 256 == 0 && !block[0] && !block[39] && sallocx(block, 0) == 40);
    } else if (tc_malloc) {
        tc_delete(new int);
        block = (char *)tc_realloc(tc_malloc(8), 40);
        assert(tc_malloc_size(block) == 40);
    } else if (mi_free) {
        mi_free(mi_rezalloc(mi_heap_malloc(mi_heap_new(), 8), 99));
        char *copy = mi_strndup("abcdef", 3);
        assert(!strcmp(copy, "abc"));
        mi_free(copy);
        block = (char *)mi_rezalloc(mi_zalloc_aligned(8, 256), 40);
        assert(!block[0] && !block[39] && mi_usable_size(block) == 40);
    } else {
        block = (char *)scalable_realloc(scalable_aligned_malloc(8, 256), 40);
        assert(scalable_msize(block) == 40);
        scalable_free(malloc(1));
    }
    return block;
}

// An allocator that fails may make system calls with buffers on its stack, whatever has been there before.
static void leave_undefined_stack()
{
    volatile char unused[1 << 14];
    unused[0] = 0;
}

static void use_rightly()
{
    const size_t huge = 1UL << 60;
    std::string text(100, 'x');
    char *block = (char *)realloc(strdup(text.c_str()), 200);
    assert(malloc_usable_size(block) == 200);
    leave_undefined_stack();
    assert(!realloc(block, huge) && block[99] == 'x');
    free(block);
    assert(!posix_memalign((void **)&block, 4096, 5) && (uintptr_t)block % 4096 == 0);
    free(block);
    errno = 0;
    assert(!calloc(huge, huge) && !malloc(huge) && errno == ENOMEM && !operator new(huge, std::nothrow));
    Line *lines = new Line[3];
    assert((uintptr_t)lines % alignof(Line) == 0);
    delete[] lines;
    delete new Line;
    // Debian builds mimalloc as C, which aborts instead.
    try {
        assert(mi_free || !operator new(huge));
    } catch (const std::bad_alloc &) {
    }
}

int main()
{
    use_rightly();
    char *own = use_own_entry_points(), *array = new char[24], *plain = (char *)malloc(10);
    own[40] = 1; // past its own
    free(own);
    seen = array[24]; // past an array
    if (plain[3])     // undefined
        seen = 1;
    free(plain);
    free(plain);                          // twice
    operator delete(array);               // wrong form
    operator delete(operator new(8), 16); // wrong size
    free(new int);                        // wrong release
    seen = *new char();                   // lost
}
