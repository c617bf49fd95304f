// Reads a rank record's heap profile. Totals add up over a rank's processes, and all else is of the greatest peak.
#include <stdlib.h>

#include "aggregate/causes/place.h"
#include "aggregate/merge/segment.h"

static void zero_for_present_rank(struct merger *merger, enum ledger_id id, size_t column)
{
    struct ledger *ledger = &merger->ledgers[id];
    for (size_t entry = ledger_rank_start(ledger, ledger->rank_starts.count - 1); entry < ledger->pending; entry++)
        ledger->entry_values[column][entry] = 0;
}

bool read_heap(struct segment *segment, const void *head)
{
    const struct record_heap *heap = head;
    struct merger *merger = segment->merger;
    if (heap->step_count > HEAP_STEPS)
        return false;
    segment->has_greatest_heap = heap->peak_bytes >= merger->rank->heap_peak;
    if (!segment->has_greatest_heap)
        return true;
    merger->rank->heap_peak = heap->peak_bytes;
    merger->rank->heap_peak_instructions = heap->peak_instructions;
    zero_for_present_rank(merger, LEDGER_HEAP_SITES, COLUMN_AT_PEAK);
    zero_for_present_rank(merger, LEDGER_HEAP_STACKS, COLUMN_AT_PEAK);
    zero_for_present_rank(merger, LEDGER_HEAP_STEPS, COLUMN_STEP_END);
    zero_for_present_rank(merger, LEDGER_HEAP_STEPS, COLUMN_LEVEL);
    for (uint64_t step = 0; step < heap->step_count; step++)
        add_numbers(segment, LEDGER_HEAP_STEPS, row_number(segment, LEDGER_HEAP_STEPS, &(struct numbered_row){step, 0}),
                    (const uint64_t[]){(step + 1) * heap->step_instructions, heap->levels[step]});
    return true;
}

static struct heap_site_row site_of(struct merger *merger, const frame_list *stack)
{
    const char *none = merger_text(merger, "");
    if (stack->count < 2)
        return (struct heap_site_row){merger_text(merger, "(other stacks)"), none, none, 0};
    // The first frame is the allocator's.
    const struct frame_row *frame = &stack->items[1 + place_in_stack(stack->items + 1, stack->count - 1)];
    const char *name =
        frame->line ? intern_format(&merger->texts, "%s:%ld", base_name(frame->file), frame->line) : frame->function;
    return (struct heap_site_row){name, frame->function, frame->file, frame->line};
}

bool read_heap_stack(struct segment *segment, const void *head)
{
    struct record_heap_stack counts = *(const struct record_heap_stack *)head;
    frame_list stack = {0};
    bool is_sound = take_stack(segment, &stack);
    if (is_sound) {
        counts.bytes_at_peak *= segment->has_greatest_heap;
        struct heap_site_row site = site_of(segment->merger, &stack);
        struct heap_stack_row row = {site.name, stack.count < 2 ? site.name : path_of(segment, &stack, 1)};
        const uint64_t *numbers = NUMBERS_FROM(&counts, bytes_at_peak);
        add_numbers(segment, LEDGER_HEAP_SITES, row_number(segment, LEDGER_HEAP_SITES, &site), numbers);
        add_numbers(segment, LEDGER_HEAP_STACKS, row_number(segment, LEDGER_HEAP_STACKS, &row), numbers);
    }
    free(stack.items);
    return is_sound;
}
