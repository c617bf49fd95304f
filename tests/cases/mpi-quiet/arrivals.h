// Checks that exactly the bytes that arrive become defined. A fresh buffer holds a value that no message does, so a
// byte has arrived if and only if it has changed.
#pragma once

#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

enum { UNTOUCHED = 0xee };

static inline void *fresh(size_t size)
{
    void *block = memset(malloc(size), UNTOUCHED, size);
    VALGRIND_MAKE_MEM_UNDEFINED(block, size);
    return block;
}

static inline void *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

// Returns how many bytes arrived, and leaves the buffer fresh again.
static inline size_t check_arrivals(void *buffer, size_t size, int line)
{
    unsigned char *bytes = buffer, *undefined = calloc(size, 1);
    int is_checked = VALGRIND_GET_VBITS(bytes, undefined, size) == 1;
    int is_translated = RUNNING_ON_VALGRIND != 0;
    assert(is_checked == is_translated);
    VALGRIND_MAKE_MEM_DEFINED(bytes, size);
    size_t arrived = 0;
    for (size_t i = 0; i < size; i++) {
        arrived += bytes[i] != UNTOUCHED;
        if (is_checked && (bytes[i] != UNTOUCHED) == (undefined[i] != 0)) {
            fprintf(stderr, "line %d: byte %zu is %s\n", line, i, undefined[i] ? "undefined" : "defined, yet untouched");
            abort();
        }
    }
    free(undefined);
    memset(bytes, UNTOUCHED, size);
    VALGRIND_MAKE_MEM_UNDEFINED(bytes, size);
    return arrived;
}

#define ARRIVED(buffer, size) check_arrivals(buffer, size, __LINE__)
