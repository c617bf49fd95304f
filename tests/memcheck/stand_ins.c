// The little of the core that shadow memory and the heap need.
#include "tests/memcheck/stand_ins.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/space.h"
#include "runtime/findings/output.h"

struct process process = {.page_size = PAGE, .options = {.freelist_volume = 20000000, .redzone_size = 16}};
int warnings;
uint64_t space_in_use, space_limit = UINT64_MAX;

int descriptor_protect(int descriptor)
{
    return descriptor;
}

void log_line(const char *format, ...)
{
    warnings += strstr(format, "Warning") != NULL;
}

void world_stop(void)
{
}

void world_resume(void)
{
}

uint64_t space_allocate(uint64_t size)
{
    static uint64_t next = 1ULL << 36;
    if (space_in_use + size > space_limit)
        return 0;
    void *start = mmap((void *)next, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (start == MAP_FAILED)
        abort();
    next += size;
    space_in_use += size;
    return (uint64_t)start;
}

void space_release(uint64_t start, uint64_t size)
{
    munmap((void *)start, size);
    space_in_use -= size;
}

uint64_t resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtoul(strchr(text, ' '), NULL, 10) * PAGE;
}
