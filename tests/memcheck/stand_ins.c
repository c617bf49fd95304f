// The little of the core that shadow memory and the heap need.
#include "tests/memcheck/stand_ins.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/space.h"
#include "runtime/findings/output.h"

struct process process = {.page_size = PAGE,
                          .options = {.freelist_volume = 20000000, .freelist_big_blocks = 1000000, .redzone_size = 16}};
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

static bool map_at(uint64_t start, uint64_t size, int protection)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    return mmap((void *)start, size, protection, flags, -1, 0) != MAP_FAILED;
}

bool space_is_free(uint64_t start, uint64_t end)
{
    return map_at(start, end - start, PROT_NONE) && !munmap((void *)start, end - start);
}

bool space_find(uint64_t address, struct region *region)
{
    (void)address, (void)region;
    return false;
}

bool space_allocate_at(uint64_t start, uint64_t size)
{
    if (space_in_use + size > space_limit || !map_at(start, size, PROT_READ | PROT_WRITE))
        return false;
    space_in_use += size;
    return true;
}

static uint64_t allocate_from(uint64_t *next, uint64_t size)
{
    if (space_in_use + size > space_limit)
        return 0;
    while (!space_allocate_at(*next, size))
        *next += PAGE;
    *next += size;
    return *next - size;
}

uint64_t space_allocate(uint64_t size)
{
    static uint64_t next = 1ULL << 36;
    return allocate_from(&next, size);
}

uint64_t space_allocate_apart(uint64_t size)
{
    static uint64_t next = 1ULL << 40;
    return allocate_from(&next, size);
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
