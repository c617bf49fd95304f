// Small macros and allocation that never returns NULL.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
// Keeps a function, and the code that leads to it, out of its callers' usual path.
#define COLD __attribute__((cold, noinline))

// 2^64 divided by the golden ratio. Multiplying by it spreads a number's low bits over the high ones, for hashing.
#define GOLDEN_MULTIPLIER 0x9e3779b97f4a7c15

enum { EXIT_DEADLOCK = 124, EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

// `alignment` is a power of two.
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

// Prints "mpigrind: " and one line to stderr, and ends the process at once with EXIT_OWN_FAILURE.
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);

// These call fatal() when memory runs out. The caller frees the result.
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *block, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) __attribute__((returns_nonnull));

enum { HUGE_PAGE_SIZE = 2 << 20 };
// As xcalloc(), for a table that is read at random. From HUGE_PAGE_SIZE on it asks for huge pages, since a miss of the
// TLB can cost more than the rest of a lookup, above all in a virtual machine.
void *xcalloc_table(size_t count, size_t size) __attribute__((returns_nonnull));

// A growable array, empty when zeroed. VECTOR_PUSH gives the new element, uninitialised: *VECTOR_PUSH(&v) = x.
#define VECTOR(type)                                                                                                   \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        size_t count, capacity;                                                                                        \
    }
#define VECTOR_PUSH(vector)                                                                                            \
    ((vector)->items = vector_reserve((vector)->items, (vector)->count + 1, &(vector)->capacity,                       \
                                      sizeof(__typeof__(*(vector)->items))),                                           \
     &(vector)->items[(vector)->count++])

// Returns `items`, moved if it needed more room for `wanted` elements.
void *vector_reserve(void *items, size_t wanted, size_t *capacity, size_t item_size) __attribute__((returns_nonnull));
