// Gathers another process's shadow bytes in batches.
#include "runtime/tools/mpi/windows/peer_shadow.h"

#include <sys/uio.h>

#include "runtime/services/shadow/shadow.h"

enum { BATCH_BYTES = 64 << 10, BATCH_PARTS = 1024 };

struct batch {
    int pid;
    struct run_writer *runs;
    int64_t position; // of its first byte in the packed data
    size_t size, part_count;
};

static struct iovec parts[BATCH_PARTS];
static uint8_t bytes[BATCH_BYTES];

static void read_batch(struct batch *batch)
{
    ssize_t size = process_vm_readv(batch->pid, &(struct iovec){bytes, batch->size}, 1, parts, batch->part_count, 0);
    bool is_defined = size <= 0 || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
    for (ssize_t i = 0; !is_defined && i < size; i++)
        if ((bytes[i] & (SHADOW_UNDEFINED | SHADOW_PARTIAL)) == SHADOW_UNDEFINED)
            runs_add(batch->runs, (struct run){batch->position + i, 1, UINT8_MAX, 0});
    batch->position += (int64_t)batch->size;
    batch->size = batch->part_count = 0;
}

static bool add_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    struct batch *batch = context;
    for (uint64_t part; length; start += part, length -= part) {
        part = min_u64(length, BATCH_BYTES - batch->size);
        parts[batch->part_count++] = (struct iovec){shadow_of(start), part};
        batch->size += part;
        if (batch->size == BATCH_BYTES || batch->part_count == BATCH_PARTS)
            read_batch(batch);
    }
    return true;
}

void peer_shadow_read(int pid, const struct layout *layout, uint64_t address, uint64_t count, struct run_writer *runs)
{
    struct batch batch = {.pid = pid, .runs = runs};
    layout_walk(layout, address, count, add_run, &batch);
    if (batch.size)
        read_batch(&batch);
    runs_finish(runs);
}
