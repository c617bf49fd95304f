// See code_pages.h. A page that has been patched is the process's own copy, which only the kernel can tell.
#include "runtime/core/code_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "runtime/core/space.h"

// In an entry of /proc/self/pagemap.
#define PRESENT_FROM_FILE (1ULL << 63 | 1ULL << 61)

enum { PAGES_AT_ONCE = 1024 };

static void drop_file_pages(int pagemap, uint64_t start, uint64_t end)
{
    const uint64_t page = process.page_size;
    uint64_t entries[PAGES_AT_ONCE];
    size_t count = (end - start) / page;
    if (pread(pagemap, entries, count * sizeof *entries, (off_t)(start / page * sizeof *entries)) !=
        (ssize_t)(count * sizeof *entries))
        return;
    for (size_t first = 0, past = 0; first < count; first = ++past) {
        while (past < count && (entries[past] & PRESENT_FROM_FILE) == PRESENT_FROM_FILE)
            past++;
        if (past > first)
            madvise((void *)(start + first * page), (past - first) * page, MADV_DONTNEED);
    }
}

void code_pages_drop(void)
{
    const uint64_t step = PAGES_AT_ONCE * process.page_size;
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (pagemap < 0)
        return;
    for (struct region region = {0}; space_next(region.end, &region);)
        if (region.kind == REGION_FILE && !region.shared && region.protection == (PROT_READ | PROT_EXEC))
            for (uint64_t start = region.start; start < region.end; start += step)
                drop_file_pages(pagemap, start, min_u64(start + step, region.end));
    close(pagemap);
}
