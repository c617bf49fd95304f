// Keeps the three lists of the timeline within their bounds.
#include "runtime/tools/mpi/waits/timeline.h"

#include <stdlib.h>

#include "runtime/findings/output.h"
#include "runtime/tools/mpi/waits/leading_functions.h"

enum {
    MOST_EVENTS_IN_JOB = 1 << 21, // waits, and as many messages
    FEWEST_EVENTS = 256,
    EVENTS_PER_SLICE = 32,
    SLICE_FUNCTIONS = 32,
    // Finding a slice's functions visits every calling context, so a slice must be long enough to pay for that.
    INSTRUCTIONS_PER_CONTEXT = 256,
};

struct slice {
    struct record_timeline_slice head;
    struct record_slice_cost costs[SLICE_FUNCTIONS]; // the greatest, and then zeros
};

static VECTOR(struct record_timeline_wait) waits;
static VECTOR(struct record_timeline_message) messages;
static VECTOR(struct slice) slices;
static size_t most_events; // 0 while there is no timeline
static uint64_t cut_clock, cut_instructions;
static uint64_t shortest_wait, shortest_slice, message_count, message_stride = 1;

static void note_coarsening(const char *key, const char *what)
{
    log_note_once(NOTE_REMARK, key, 0, "The timeline reached its bound, so %s.", what);
}

// ---- Slices

static void join_slices(void)
{
    for (size_t i = 0; i < slices.count / 2; i++) {
        struct slice joined = slices.items[2 * i];
        const struct slice *next = &slices.items[2 * i + 1];
        joined.head.end = next->head.end;
        joined.head.instructions += next->head.instructions;
        for (const struct record_slice_cost *cost = next->costs; cost < next->costs + SLICE_FUNCTIONS; cost++)
            leading_functions_add(joined.costs, SLICE_FUNCTIONS, *cost);
        slices.items[i] = joined;
    }
    shortest_slice = cut_clock / slices.count;
    slices.count /= 2;
    note_coarsening("timeline-slices", "functions are placed less exactly in time");
}

static uint64_t granule(void)
{
    return max_u64(shortest_slice, context_count() * INSTRUCTIONS_PER_CONTEXT);
}

void timeline_start(struct thread *thread)
{
    if (!process.options.timeline)
        return;
    uint64_t share = align_down(MOST_EVENTS_IN_JOB / mpi.world.size, 2 * EVENTS_PER_SLICE);
    most_events = min_u64(max_u64(share, FEWEST_EVENTS), MAX_TIMELINE_EVENTS);
    leading_functions_take(thread, FOR_TIMELINE, &(struct record_slice_cost){0}, 1);
}

void timeline_cut(struct thread *thread, uint64_t clock, uint64_t instructions, bool is_due)
{
    if (!most_events || (is_due ? clock == cut_clock : instructions - cut_instructions < granule()))
        return;
    if (slices.count == most_events / EVENTS_PER_SLICE)
        join_slices();
    struct slice *slice = VECTOR_PUSH(&slices);
    *slice = (struct slice){.head = {cut_clock, clock, instructions - cut_instructions}};
    leading_functions_take(thread, FOR_TIMELINE, slice->costs, SLICE_FUNCTIONS);
    cut_clock = clock;
    cut_instructions = instructions;
}

// ---- Waits and messages

static void drop_short_waits(void)
{
    while (waits.count > most_events * 3 / 4) {
        shortest_wait = 2 * shortest_wait + 1;
        size_t kept = 0;
        for (const struct record_timeline_wait *wait = waits.items; wait < waits.items + waits.count; wait++)
            // Of waits that are all alike, some must stay.
            if (wait->end - wait->start >= shortest_wait ||
                kept + (waits.items + waits.count - wait) <= most_events / 2)
                waits.items[kept++] = *wait;
        waits.count = kept;
    }
    shortest_wait /= 2;
    note_coarsening("timeline-waits", "it leaves out short waits and the critical path by function is an estimate");
}

void timeline_wait(const struct mpi_frame *frame, uint64_t clock, uint64_t instructions)
{
    uint64_t length = frame->latest.clock - clock;
    if (!most_events || length < shortest_wait)
        return;
    // The critical path may join this rank here, and must not take in what the rank did before.
    if (length >= granule())
        timeline_cut(frame->thread, clock, instructions, instructions > cut_instructions);
    if (waits.count == most_events)
        drop_short_waits();
    *VECTOR_PUSH(&waits) = (struct record_timeline_wait){module_code_ref((uint64_t)frame->function->real), clock,
                                                         frame->latest.clock, shown_rank((int)frame->latest.rank)};
}

void timeline_message(struct record_timeline_message message)
{
    if (!most_events || message_count++ % message_stride)
        return;
    if (messages.count == most_events) {
        messages.count /= 2;
        for (size_t i = 0; i < messages.count; i++)
            messages.items[i] = messages.items[2 * i];
        message_stride *= 2;
        note_coarsening("timeline-messages", "it has only a sample of the messages");
    }
    *VECTOR_PUSH(&messages) = message;
}

void timeline_write(void)
{
    if (waits.count)
        record_append(RECORD_TIMELINE_WAITS, waits.items, waits.count * sizeof *waits.items);
    if (messages.count)
        record_append(RECORD_TIMELINE_MESSAGES, messages.items, messages.count * sizeof *messages.items);
    for (size_t i = 0; i < slices.count; i++)
        leading_functions_write(RECORD_TIMELINE_SLICE, &slices.items[i], sizeof slices.items[i].head, SLICE_FUNCTIONS);
}

void timeline_zero(void)
{
    most_events = waits.count = messages.count = slices.count = 0;
}
