// Reads a rank record's chunks on time: the instruction clock, waits, system calls and the timeline.
#include <stdlib.h>

#include "aggregate/merge/segment.h"

bool read_clock(struct segment *segment, const void *head)
{
    const struct record_clock *clock = head;
    struct rank_row *rank = segment->merger->rank;
    segment->has_timeline = !rank->clock_wall_ns;
    rank->clock += clock->clock;
    rank->clock_instructions += clock->instructions;
    rank->clock_wall_ns += clock->wall_ns;
    return clock->instructions <= clock->clock;
}

// Stacks that differ only within their lines share a row, which keeps the rank that one of them waited for most.
bool read_wait(struct segment *segment, const void *head)
{
    const struct record_wait *wait = head;
    frame_list stack = {0};
    bool is_sound = take_stack(segment, &stack) && wait->rank_plus_one <= MAX_RANKS;
    struct wait_row *row = VECTOR_PUSH(&segment->waits);
    *row = (struct wait_row){0};
    if (is_sound && stack.count > 1) {
        const struct frame_row *caller = &stack.items[1];
        *row = (struct wait_row){to_function(segment, wait->function), caller->function, caller->file, caller->line,
                                 path_of(segment, &stack, 1)};
        struct ledger *ledger = &segment->merger->ledgers[LEDGER_WAITS];
        size_t entry = ledger_entry(ledger, ledger_row(ledger, row));
        ledger_add(ledger, entry, COLUMN_WAITED, wait->instructions);
        ledger_add(ledger, entry, COLUMN_WAITED_NS, wait->wall_ns);
        if (wait->for_that_rank > ledger->entry_values[COLUMN_WAITED_FOR_THAT][entry]) {
            ledger->entry_values[COLUMN_WAITED_FOR][entry] = wait->rank_plus_one;
            ledger->entry_values[COLUMN_WAITED_FOR_THAT][entry] = wait->for_that_rank;
        }
    }
    free(stack.items);
    return is_sound;
}

// Once a chunk is lost, the numbers of the waits may be wrong.
bool read_sample(struct segment *segment, const void *head)
{
    const struct record_sample *sample = head;
    if (!segment->has_timeline || segment->file->problem[0])
        return true;
    if (sample->waited && sample->wait >= segment->waits.count)
        return false;
    const struct wait_row *wait = sample->waited ? &segment->waits.items[sample->wait] : NULL;
    const char *none = merger_text(segment->merger, "");
    struct sample_row row = {segment->sample_count++, NO_ROW, none};
    if (wait && wait->path)
        row = (struct sample_row){row.number, wait->function, wait->path};
    add_numbers(segment, LEDGER_SAMPLES, row_number(segment, LEDGER_SAMPLES, &row), NUMBERS_FROM(sample, start));
    for (const struct record_slice_cost *cost; (cost = take(&segment->rest, sizeof *cost));) {
        row = (struct sample_row){row.number, to_function(segment, cost->function), none};
        add_numbers(segment, LEDGER_SAMPLES, row_number(segment, LEDGER_SAMPLES, &row),
                    (const uint64_t[MAX_FIXED_COLUMNS]){[COLUMN_SAMPLE_INSTRUCTIONS] = cost->instructions});
    }
    return true;
}

// The time of a rank's other processes runs beside its own.
bool read_blocked(struct segment *segment, const void *head)
{
    const struct record_blocked *blocked = head;
    frame_list stack = {0};
    bool is_sound = take_stack(segment, &stack);
    if (is_sound && segment->is_ranks_own) {
        struct blocked_row row = {stack.count ? path_of(segment, &stack, 0)
                                              : merger_text(segment->merger, "(short calls)")};
        add_numbers(segment, LEDGER_BLOCKED, row_number(segment, LEDGER_BLOCKED, &row), NUMBERS_FROM(blocked, calls));
    }
    free(stack.items);
    return is_sound;
}

static bool add_event(struct segment *segment, enum ledger_id id, struct numbered_row row, const uint64_t *numbers)
{
    return row.number < MAX_TIMELINE_EVENTS &&
           (!segment->has_timeline || add_numbers(segment, id, row_number(segment, id, &row), numbers));
}

bool read_timeline_wait(struct segment *segment, const void *head)
{
    const struct record_timeline_wait *wait = head;
    return add_event(segment, LEDGER_TIMELINE_WAITS,
                     (struct numbered_row){segment->wait_count++, to_function(segment, wait->function)},
                     NUMBERS_FROM(wait, start));
}

bool read_timeline_message(struct segment *segment, const void *head)
{
    return add_event(segment, LEDGER_TIMELINE_MESSAGES, (struct numbered_row){segment->message_count++, 0}, head);
}

// The row with no function has the slice's times, and the instructions that its other rows leave.
bool read_timeline_slice(struct segment *segment, const void *head)
{
    struct record_timeline_slice rest = *(const struct record_timeline_slice *)head;
    uint64_t number = segment->slice_count++;
    for (const struct record_slice_cost *cost; (cost = take(&segment->rest, sizeof *cost));) {
        add_event(segment, LEDGER_TIMELINE_SLICES, (struct numbered_row){number, to_function(segment, cost->function)},
                  (const uint64_t[]){0, 0, cost->instructions});
        rest.instructions -= min_u64(rest.instructions, cost->instructions);
    }
    return add_event(segment, LEDGER_TIMELINE_SLICES, (struct numbered_row){number, NO_ROW},
                     NUMBERS_FROM(&rest, start));
}
