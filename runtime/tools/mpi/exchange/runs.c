// Writes and reads runs, and lays them over a datatype.
#include "runtime/tools/mpi/exchange/runs.h"

enum { HAS_BITS = 1, HAS_ORIGIN = 2, LENGTH_SHIFT = 2 };

static int64_t end_of(struct run run)
{
    return (int64_t)((uint64_t)run.offset + run.length);
}

static void put_number(byte_list *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *VECTOR_PUSH(bytes) = number | 0x80;
    *VECTOR_PUSH(bytes) = number;
}

void runs_finish(struct run_writer *writer)
{
    struct run run = writer->open;
    if (!run.length)
        return;
    uint64_t distance = (uint64_t)run.offset - end_of(writer->last);
    bool has_bits = run.bits != writer->last.bits, has_origin = run.origin != writer->last.origin;
    put_number(&writer->bytes, distance << 1 ^ -(distance >> 63));
    put_number(&writer->bytes, run.length << LENGTH_SHIFT | (has_bits ? HAS_BITS : 0) | (has_origin ? HAS_ORIGIN : 0));
    if (has_bits)
        put_number(&writer->bytes, run.bits);
    if (has_origin)
        put_number(&writer->bytes, run.origin);
    writer->last = run;
    writer->open.length = 0;
}

void runs_add(struct run_writer *writer, struct run run)
{
    struct run *open = &writer->open;
    if (open->length && run.offset >= open->offset && run.offset <= end_of(*open) && run.bits == open->bits &&
        run.origin == open->origin) {
        open->length = max_u64(open->length, end_of(run) - open->offset);
        return;
    }
    runs_finish(writer);
    *open = run;
}

void runs_restart(struct run_writer *writer)
{
    *writer = (struct run_writer){.bytes = {writer->bytes.items, 0, writer->bytes.capacity}};
}

struct run_reader runs_open(struct bytes bytes)
{
    return (struct run_reader){.next = bytes.start, .end = (const uint8_t *)bytes.start + bytes.size};
}

static bool take_number(struct run_reader *reader, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
        *number |= (uint64_t)(*reader->next & 0x7f) << shift;
        if (*reader->next++ < 0x80)
            return true;
    }
    return false;
}

bool runs_next(struct run_reader *reader, struct run *run)
{
    uint64_t distance, length, bits = reader->last.bits, origin = reader->last.origin;
    if (!take_number(reader, &distance) || !take_number(reader, &length) ||
        (length & HAS_BITS && !take_number(reader, &bits)) || (length & HAS_ORIGIN && !take_number(reader, &origin)))
        return false;
    uint64_t offset = end_of(reader->last) + (distance >> 1 ^ -(distance & 1));
    *run = reader->last = (struct run){(int64_t)offset, length >> LENGTH_SHIFT, bits, origin};
    return true;
}

struct placing {
    struct run_reader reader;
    struct run run;   // the first that may reach the present place
    int64_t position; // in the packed data
    placed_run_visitor *visit;
    void *context;
};

static bool place_in(void *context, uint64_t start, uint64_t length, enum content content)
{
    struct placing *placing = context;
    int64_t first = placing->position, end = placing->position += (int64_t)length;
    while (placing->run.offset < end) {
        struct run run = placing->run;
        int64_t low = run.offset > first ? run.offset : first, high = end_of(run) < end ? end_of(run) : end;
        if (low < high && content != CONTENT_PADDING)
            placing->visit(placing->context,
                           (struct run){(int64_t)(start + (low - first)), high - low, run.bits, run.origin});
        if (end_of(run) > end)
            break;
        if (!runs_next(&placing->reader, &placing->run))
            return false;
    }
    return true;
}

void runs_place(struct run_reader reader, int64_t first, const struct layout *layout, uint64_t address, uint64_t count,
                placed_run_visitor *visit, void *context)
{
    struct placing placing = {.reader = reader, .position = first, .visit = visit, .context = context};
    if (runs_next(&placing.reader, &placing.run))
        layout_walk(layout, address, count, place_in, &placing);
}
