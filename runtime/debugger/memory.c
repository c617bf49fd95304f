// The guest's memory as a debugger reaches it: whatever its protection, and none of the runtime's.
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/space.h"
#include "runtime/debugger/internal.h"

struct transfer {
    void *to;
    const void *from;
    size_t size;
};

static void transfer(void *context)
{
    const struct transfer *piece = context;
    memcpy(piece->to, piece->from, piece->size);
}

static bool find_guest_region(uint64_t address, struct region *region)
{
    return space_find(address, region) && region->kind != REGION_RUNTIME;
}

bool memory_is_guests(uint64_t address)
{
    struct region region;
    return find_guest_region(address, &region);
}

static size_t size_in_page(uint64_t address, size_t size)
{
    return min_u64(size, process.page_size - address % process.page_size);
}

size_t memory_read(struct thread *thread, void *to, uint64_t from, size_t size)
{
    size_t done = 0;
    while (done < size && memory_is_guests(from + done)) {
        struct transfer piece = {(char *)to + done, (const void *)(from + done),
                                 size_in_page(from + done, size - done)};
        if (!guest_try(thread, transfer, &piece))
            break;
        done += piece.size;
    }
    return done;
}

uint64_t memory_word(struct thread *thread, uint64_t address)
{
    uint64_t word = 0;
    return memory_read(thread, &word, address, sizeof word) == sizeof word ? word : 0;
}

static bool write_in_page(struct thread *thread, struct transfer piece)
{
    uint64_t address = (uint64_t)piece.to;
    void *page = (void *)align_down(address, process.page_size);
    struct region region;
    if (!find_guest_region(address, &region))
        return false;
    bool is_written = guest_try(thread, transfer, &piece);
    if (!is_written && !region.shared && region.protection & PROT_READ && !(region.protection & PROT_WRITE) &&
        !mprotect(page, process.page_size, region.protection | PROT_WRITE)) {
        is_written = guest_try(thread, transfer, &piece);
        mprotect(page, process.page_size, region.protection);
    }
    if (is_written && region.protection & PROT_EXEC)
        cache_invalidate(address, address + piece.size);
    if (is_written)
        TOOLS_CALL(memory_written, address, piece.size);
    return is_written;
}

bool memory_write(struct thread *thread, uint64_t to, const void *from, size_t size)
{
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        piece = size_in_page(to + done, size - done);
        if (!write_in_page(thread, (struct transfer){(void *)(to + done), (const char *)from + done, piece}))
            return false;
    }
    return true;
}
