// A file with given contents, for tests of parsers.
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"

// The path is valid until the next call, and the file goes with the process.
static inline const char *scratch_file(const char *bytes, size_t size)
{
    static char path[32];
    int descriptor = memfd_create("scratch", 0);
    ck_assert_int_eq(write(descriptor, bytes, size), size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}
