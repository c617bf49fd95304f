// Reads undefined bits out of shadow memory, and writes them into another rank's.
#include "runtime/tools/mpi/exchange/payload.h"

#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/sites.h"

enum { LONGEST_PAYLOAD = 256 << 20, RECENT_STACKS = 8 };

struct returned_note {
    struct note head;
    struct buffer_fault fault;
};

static struct {
    struct run_writer writer; // its bytes open with a struct buffer_fault
    VECTOR(stack_id) stacks;  // of the runs' origins
    uint64_t granule;
    int64_t position;
} making;

void payload_begin(const struct buffer_fault *held, uint64_t granule, int64_t position)
{
    runs_restart(&making.writer);
    byte_list_append(&making.writer.bytes, held, sizeof *held);
    making.stacks.count = 0;
    making.granule = granule;
    making.position = position;
}

static origin_id origin_to_send(uint64_t address)
{
    origin_id creation = memcheck_creation(shadow_origin(address));
    stack_id stack = memcheck_creation_stack(creation);
    bool is_listed = !stack;
    for (size_t i = making.stacks.count - min_u64(making.stacks.count, RECENT_STACKS); i < making.stacks.count; i++)
        is_listed |= making.stacks.items[i] == stack;
    if (!is_listed)
        *VECTOR_PUSH(&making.stacks) = stack;
    return creation;
}

bool payload_add(void *nothing, uint64_t start, uint64_t length, enum content content)
{
    (void)nothing;
    for (uint64_t at = 0;
         content != CONTENT_PADDING && (at += shadow_find(start + at, length - at, SHADOW_UNDEFINED)) < length;) {
        struct run run = {.offset = making.position + (int64_t)at, .origin = origin_to_send(start + at)};
        at += run.length = shadow_undefined_run(start + at, length - at, &run.bits);
        if (making.granule > 1) {
            uint64_t before = (uint64_t)run.offset % making.granule;
            run.offset -= (int64_t)before;
            run.length = (run.length + before + making.granule - 1) / making.granule * making.granule;
            run.bits = UINT8_MAX;
        }
        if (run.bits)
            runs_add(&making.writer, run);
    }
    making.position += (int64_t)length;
    return making.writer.bytes.count <= LONGEST_PAYLOAD;
}

void payload_capture(const struct operation *operation, const struct piece *piece, uint64_t granule, int64_t position)
{
    payload_begin(&operation->held_undefined, granule, position);
    if (piece && !piece->is_wild && operation->held_undefined.stack &&
        !layout_walk(piece->layout, piece->address, piece->count, payload_add, NULL))
        buffers_report(NULL, &operation->held_undefined);
}

static struct run_reader runs_in(struct bytes payload)
{
    size_t skipped = min_u64(payload.size, sizeof(struct buffer_fault));
    return runs_open((struct bytes){(const char *)payload.start + skipped, payload.size - skipped});
}

static struct bytes made(void)
{
    runs_finish(&making.writer);
    size_t size = making.writer.bytes.count;
    return (struct bytes){making.writer.bytes.items, size > sizeof(struct buffer_fault) ? size : 0};
}

static void add_placed(void *writer, struct run run)
{
    runs_add(writer, run);
}

void payload_spread(const struct layout *layout, uint64_t count)
{
    static struct run_writer spread;
    runs_restart(&spread);
    byte_list_append(&spread.bytes, making.writer.bytes.items, sizeof(struct buffer_fault));
    runs_place(runs_in(made()), 0, layout, 0, count, add_placed, &spread);
    struct run_writer packed = making.writer;
    making.writer = spread;
    spread = packed;
}

bool payload_is_empty(void)
{
    return !made().size;
}

void payload_post(int rank, struct note *head, size_t head_size)
{
    for (size_t i = 0; i < making.stacks.count; i++)
        site_announce(rank, making.stacks.items[i], NULL);
    channel_post(rank, head, head_size, made());
}

// ---- The receiver's side

struct applying {
    const struct note *note;
    origin_id sent_origin, origin; // the last that was met, as the sender and as this rank know it
};

static void apply_run(void *context, struct run run)
{
    struct applying *applying = context;
    if (!applying->origin || run.origin != applying->sent_origin) {
        stack_id created_at = site_of(applying->note->source, memcheck_creation_stack(run.origin)).stack;
        applying->sent_origin = run.origin;
        applying->origin =
            memcheck_received_origin(note_site(applying->note).stack, memcheck_creation_at(run.origin, created_at));
        mpi.needs_origins = !memcheck_follows_origins();
    }
    shadow_add_undefined(run.offset, run.length, run.bits, applying->origin);
}

void payload_apply(const struct note *note, const struct piece *piece, int64_t first)
{
    if (note_has_payload(note))
        runs_place(runs_in(note_payload(note)), first, piece->layout, piece->address, piece->count, apply_run,
                   &(struct applying){.note = note});
}

void payload_apply_at(const struct note *note, uint64_t base, struct extent bounds)
{
    struct applying applying = {.note = note};
    struct run_reader reader = runs_in(note_payload(note));
    for (struct run run; runs_next(&reader, &run);) {
        uint64_t start = max_u64(base + run.offset, bounds.start);
        uint64_t end = min_u64(base + run.offset + run.length, bounds.end);
        if (start < end)
            apply_run(&applying, (struct run){(int64_t)start, end - start, run.bits, run.origin});
    }
}

struct note *payload_make_note(struct note head, struct bytes runs)
{
    head.head_size = sizeof head;
    head.size = sizeof head + sizeof(struct buffer_fault) + runs.size;
    struct note *note = xcalloc(1, head.size);
    *note = head;
    memcpy((char *)note + head.size - runs.size, runs.start, runs.size);
    return note;
}

void payload_return(const struct note *note)
{
    if (!note_has_payload(note))
        return;
    struct returned_note returned = {.head = {.type = NOTE_UNDEFINED_RETURNED}};
    memcpy(&returned.fault, note_payload(note).start, sizeof returned.fault);
    if (returned.fault.stack)
        CHANNEL_POST(note->source, &returned);
}

void payload_read_returned(const struct note *note)
{
    struct buffer_fault fault = ((const struct returned_note *)note)->fault;
    fault.address = 0; // the buffer may be long gone
    buffers_report(NULL, &fault);
}
