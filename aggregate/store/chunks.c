// Does the work of HDF5's shuffle, deflate and Fletcher-32 filters, several times faster and on all cores. Chunks reach
// the file in the order in which they were given, however the threads run.
#include <stdlib.h>
#include <string.h>

#include "aggregate/store/internal.h"
#include "aggregate/support/tasks.h"
#include "common/compression/compression.h"

enum {
    CHUNK_BYTES = CHUNK_VALUES * sizeof(uint64_t),
    PACKED_CAPACITY = CHUNK_BYTES + CHUNK_BYTES / 8, // deflate makes some values longer
    MOST_PENDING = 128,
};

struct chunk_task {
    struct task task;
    hid_t dataset;
    hsize_t offset[MAX_AXES];
    size_t count, item_words;
    size_t packed_size; // with the checksum; 0 after a failure
    union {
        uint64_t values[CHUNK_VALUES];
        uint8_t packed[PACKED_CAPACITY];
    };
    uint64_t *destination; // of a chunk that is read, which takes `wanted` values
    size_t wanted;
};

// A ring of the chunks that are being packed.
struct pending_chunks {
    struct chunk_task *tasks[MOST_PENDING];
    size_t started, written;
};

// Spreads every `stride`th value over 8 planes of bytes.
static void shuffle(const uint64_t *restrict values, size_t stride, size_t count, uint8_t *restrict planes)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i * stride];
    size_t byte = 0;
    for (; byte < sizeof *values && bits >> 8 * byte; byte++)
        for (size_t i = 0; i < count; i++)
            planes[byte * count + i] = values[i * stride] >> 8 * byte;
    memset(planes + byte * count, 0, (sizeof *values - byte) * count);
}

static void pack(struct task *task)
{
    struct chunk_task *chunk = (struct chunk_task *)task;
    uint8_t planes[CHUNK_BYTES];
    size_t items = chunk->count / chunk->item_words;
    for (size_t word = 0; word < chunk->item_words; word++)
        shuffle(chunk->values + word, chunk->item_words, items, planes + word * items * sizeof(uint64_t));
    size_t size =
        deflate_quickly(planes, chunk->count * sizeof(uint64_t), chunk->packed, PACKED_CAPACITY - sizeof(uint32_t));
    uint32_t checksum = fletcher32(chunk->packed, size);
    memcpy(chunk->packed + size, &checksum, sizeof checksum);
    chunk->packed_size = size ? size + sizeof checksum : 0;
}

static void write_oldest(struct store *store)
{
    struct chunk_task *chunk = store->pending->tasks[store->pending->written++ % MOST_PENDING];
    task_await(&chunk->task);
    if (!store->failed)
        store_checked(store, chunk->packed_size ? H5Dwrite_chunk(chunk->dataset, H5P_DEFAULT, 0, chunk->offset,
                                                                 chunk->packed_size, chunk->packed)
                                                : -1);
}

uint64_t *chunk_buffer(struct store *store)
{
    struct pending_chunks *pending = store->pending = store->pending ? store->pending : xcalloc(1, sizeof *pending);
    if (pending->started - pending->written == MOST_PENDING)
        write_oldest(store);
    struct chunk_task **chunk = &pending->tasks[pending->started % MOST_PENDING];
    *chunk = *chunk ? *chunk : xmalloc(sizeof **chunk);
    return (*chunk)->values;
}

void chunk_write(struct store *store, hid_t dataset, const hsize_t offset[MAX_AXES], size_t count, size_t item_words)
{
    struct chunk_task *chunk = store->pending->tasks[store->pending->started++ % MOST_PENDING];
    chunk->dataset = dataset;
    memcpy(chunk->offset, offset, sizeof chunk->offset);
    chunk->count = count;
    chunk->item_words = item_words;
    task_start(&chunk->task, pack);
}

void chunks_finish(struct store *store)
{
    if (!store->pending)
        return;
    while (store->pending->written < store->pending->started)
        write_oldest(store);
    for (size_t i = 0; i < MOST_PENDING; i++)
        free(store->pending->tasks[i]);
    free(store->pending);
    store->pending = NULL;
}

// ---- Reading

static void unpack(struct task *task)
{
    struct chunk_task *chunk = (struct chunk_task *)task;
    uint8_t planes[CHUNK_BYTES];
    size_t size = chunk->packed_size - sizeof(uint32_t);
    size_t count = chunk->count;
    uint32_t checksum = fletcher32(chunk->packed, size);
    if (memcmp(chunk->packed + size, &checksum, sizeof checksum) != 0 ||
        !inflate_exactly(chunk->packed, size, planes, count * sizeof(uint64_t))) {
        chunk->packed_size = 0;
        return;
    }
    uint64_t *restrict values = chunk->destination;
    for (size_t i = 0, wanted = chunk->wanted; i < wanted; i++) {
        uint64_t value = 0;
        for (size_t byte = 0; byte < sizeof value; byte++)
            value |= (uint64_t)planes[byte * count + i] << 8 * byte;
        values[i] = value;
    }
}

// Returns NULL for a chunk that is not in the file, or not as pack() leaves it.
static struct chunk_task *read_packed(hid_t dataset, const hsize_t *offset)
{
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(dataset, offset, &size) < 0 || size <= sizeof(uint32_t) || size > PACKED_CAPACITY)
        return NULL;
    struct chunk_task *chunk = xmalloc(sizeof *chunk);
    uint32_t skipped_filters = 0;
    chunk->packed_size = size;
    if (H5Dread_chunk(dataset, H5P_DEFAULT, offset, &skipped_filters, chunk->packed) >= 0 && !skipped_filters)
        return chunk;
    free(chunk);
    return NULL;
}

void store_read_columns(struct store *store, const char *path, size_t start, size_t count, size_t columns,
                        uint64_t *values)
{
    hid_t dataset = store_open_array(store, path);
    hsize_t shape[MAX_AXES] = {0};
    store_read_shape(store, dataset, shape);
    store->failed |= start + count > shape[0];
    VECTOR(struct chunk_task *) chunks = {0};
    for (size_t column = 0; column < columns; column++) {
        for (size_t done = 0; done < count && !store->failed; done += CHUNK_VALUES) {
            uint64_t *destination = values + column * count + done;
            size_t wanted = min_u64(CHUNK_VALUES, count - done);
            struct chunk_task *chunk = read_packed(dataset, (const hsize_t[MAX_AXES]){start + done, column});
            if (!chunk) {
                store_read_block(store, path, (struct block){{start + done, column}, {wanted, 1}}, destination);
                continue;
            }
            chunk->count = min_u64(shape[0], CHUNK_VALUES);
            chunk->destination = destination;
            chunk->wanted = wanted;
            task_start(&chunk->task, unpack);
            *VECTOR_PUSH(&chunks) = chunk;
        }
    }
    for (size_t i = 0; i < chunks.count; i++) {
        task_await(&chunks.items[i]->task);
        store->failed |= !chunks.items[i]->packed_size;
        free(chunks.items[i]);
    }
    free((void *)chunks.items);
}
