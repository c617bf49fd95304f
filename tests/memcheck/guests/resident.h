// The memory that this process uses, the runtime's included.
#pragma once

#include <stdio.h>
#include <unistd.h>

static inline long resident_bytes(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    fscanf(file, "%*d %ld", &pages);
    fclose(file);
    return pages * getpagesize();
}
