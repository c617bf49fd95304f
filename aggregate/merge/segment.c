// What the readers of chunks share.
#include "aggregate/merge/segment.h"

#include <stdlib.h>

#include "aggregate/support/text.h"

enum { MAX_STACK_DEPTH = 4096 };

bool damaged(struct segment *segment)
{
    record_chunks_note_damage(segment->file, segment->chunk->offset);
    return false;
}

place to_place(struct segment *segment, code_ref ref)
{
    uint32_t object = map_get(&segment->objects, code_ref_module(ref));
    if (code_ref_module(ref) && !object)
        damaged(segment);
    return place_make(object, code_ref_offset(ref));
}

const void *take(struct cursor *cursor, size_t size)
{
    if (size > cursor->left)
        return NULL;
    cursor->next += size;
    cursor->left -= size;
    return cursor->next - size;
}

const char *take_text(struct cursor *cursor)
{
    return take(cursor, strnlen(cursor->next, cursor->left) + 1);
}

const struct record_stack *take_stack(struct segment *segment, frame_list *frames)
{
    struct cursor *cursor = &segment->rest;
    const struct record_stack *stack = take(cursor, sizeof *stack);
    if (!stack || stack->depth > MAX_STACK_DEPTH || !take(cursor, stack->depth * sizeof(code_ref)))
        return NULL;
    for (size_t i = 0; i < stack->depth; i++)
        places_frames(segment->places, to_place(segment, stack->frames[i]), frames);
    return stack;
}

int64_t to_function(struct segment *segment, code_ref entry)
{
    return places_function(segment->places, to_place(segment, entry));
}

bool add_numbers(struct segment *segment, enum ledger_id id, size_t row, const uint64_t *numbers)
{
    struct ledger *ledger = &segment->merger->ledgers[id];
    size_t entry = ledger_entry(ledger, row);
    for (size_t column = 0; column < ledger->layout->fixed; column++)
        ledger_add(ledger, entry, column, numbers[column]);
    if (ledger->layout->per_event)
        merger_add_costs(segment->merger, id, entry, &segment->events, numbers + ledger->layout->fixed, 0);
    return true;
}

size_t row_number(struct segment *segment, enum ledger_id id, const void *row)
{
    return ledger_row(&segment->merger->ledgers[id], row);
}

const char *path_of(struct segment *segment, const frame_list *stack, size_t first)
{
    struct text text;
    FILE *stream = text_open(&text);
    for (size_t i = first; i < stack->count && (i == first || !equal(stack->items[i - 1].function, "main")); i++) {
        const struct frame_row *frame = &stack->items[i];
        fputs(i > first ? PATH_SEPARATOR : "", stream);
        fputs(frame->function, stream);
        if (frame->line)
            fprintf(stream, " (%s:%ld)", base_name(frame->file), frame->line);
    }
    const char *path = merger_text(segment->merger, text_close(&text));
    free(text.bytes);
    return path;
}
