// See mapped_file.h. A signal handler reads the table, so it has a fixed size and no lock.
#include "common/mapped_file.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_MENDED = 8192, HEAD_SIZE = 1024 };

static struct slot {
    _Atomic uint64_t start, size;
} slots[MOST_MENDED];

struct mapped_file {
    const void *image;
    struct slot *slot; // NULL if the table was full
    size_t head_size;
    uint8_t head[];
};

static struct slot *take_slot(uint64_t start, uint64_t size)
{
    for (struct slot *slot = slots; slot < slots + MOST_MENDED; slot++) {
        uint64_t vacant = 0;
        if (!slot->start && atomic_compare_exchange_strong(&slot->start, &vacant, start)) {
            slot->size = size;
            return slot;
        }
    }
    return NULL;
}

struct mapped_file *mapped_file_watch(const void *image, size_t size)
{
    size_t head_size = min_u64(size, HEAD_SIZE);
    struct mapped_file *file = xmalloc(sizeof *file + head_size);
    *file = (struct mapped_file){image, take_slot((uint64_t)image, size), head_size};
    memcpy(file->head, image, head_size);
    return file;
}

void mapped_file_forget(struct mapped_file *file)
{
    if (file && file->slot) {
        file->slot->size = 0;
        file->slot->start = 0;
    }
    free(file);
}

bool mapped_file_is_intact(const struct mapped_file *file)
{
    return !file || !memcmp(file->image, file->head, file->head_size);
}

bool mapped_files_mend(uint64_t address)
{
    for (const struct slot *slot = slots; slot < slots + MOST_MENDED; slot++) {
        uint64_t start = slot->start, size = slot->size;
        if (address - start < size && start == slot->start)
            return mmap((void *)start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
                   MAP_FAILED;
    }
    return false;
}
