// Rows are added in the group's order, and that is the order in which the records would have brought them.
#include "aggregate/merge/group_result.h"

#include <stdlib.h>

#include "aggregate/merge/carry_over.h"
#include "aggregate/merge/lookups.h"
#include "aggregate/support/text.h"

enum { CHUNKS_PER_READ = 128 };

// Some of a ledger's entries, by column.
struct window {
    size_t first, count;
    uint64_t *rows, *values;
};

struct taking {
    struct merger *merger;
    struct run run;
    struct rank_span group;
    struct carry_over carry;
    struct event_map events;
    number_list rows[LEDGER_COUNT]; // the root's for the group's
    uint64_t *frames;               // likewise, for those of failures
    size_t frames_done;
    struct window windows[LEDGER_COUNT];
    number_list entries; // the root's, for those of the present rank and ledger
};

// The frames between those of findings are of the ranks' failures.
static void take_frames_up_to(struct taking *taking, size_t end)
{
    frame_list *frames = &taking->merger->frames;
    for (; taking->frames_done < end; taking->frames_done++) {
        taking->frames[taking->frames_done] = frames->count;
        *VECTOR_PUSH(frames) = taking->run.frames[taking->frames_done];
        carry_over_row(&taking->carry, &frame_table, &frames->items[frames->count - 1]);
    }
    taking->frames[end] = frames->count;
}

static void take_findings(struct taking *taking)
{
    struct run *run = &taking->run;
    size_t count = 0;
    const struct finding_row *rows = run_rows(run, LEDGER_FINDINGS, &count);
    taking->frames = run_allocate(run, run->frame_count + 1, sizeof *taking->frames);
    for (size_t i = 0; i < count; i++) {
        take_frames_up_to(taking, rows[i].first_frame);
        struct finding_report report = carry_over_report(&taking->carry, i);
        // Only the group knows whether a script was older than the process that ran it.
        *VECTOR_PUSH(&taking->rows[LEDGER_FINDINGS]) = merger_finding_row(
            taking->merger, &report, taking->group.first + rows[i].rank, rows[i].excerpt[0] ? UINT64_MAX : 0);
        taking->frames_done += report.stack.count;
        for (size_t j = 0; j < report.related_count; j++)
            taking->frames_done += report.related[j].stack.count;
        finding_report_free(&report);
    }
    take_frames_up_to(taking, run->frame_count);
}

static void take_rows(struct taking *taking)
{
    const number_list *functions = &taking->rows[LEDGER_FUNCTIONS];
    for (size_t row = 0; row < functions->count; row++)
        map_put(&taking->carry.rows[LEDGER_FUNCTIONS], row, 1 + functions->items[row]);
    take_findings(taking);
    for (enum ledger_id id = LEDGER_FINDINGS + 1; id < LEDGER_COUNT; id++)
        for (size_t row = 0, count = id == LEDGER_LINES ? 0 : run_row_count(&taking->run, id); row < count; row++)
            *VECTOR_PUSH(&taking->rows[id]) = carry_over_row_number(&taking->carry, id, row);
}

static void take_lists(struct taking *taking)
{
    struct merger *merger = taking->merger;
    const struct run *run = &taking->run;
    for (size_t i = 0; i < run->property_count; i++) {
        if (equal(run->properties[i].key, PROPERTY_DAMAGE))
            *VECTOR_PUSH(&merger->damage) = merger->properties.count;
        struct property_row *property = VECTOR_PUSH(&merger->properties);
        *property = run->properties[i];
        property->rank += taking->group.first;
        carry_over_row(&taking->carry, &property_table, property);
    }
    for (size_t i = 0; i < run->job_count; i++) {
        struct job_row *job = VECTOR_PUSH(&merger->jobs);
        *job = run->jobs[i];
        job->rank += taking->group.first;
        carry_over_row(&taking->carry, &job_table, job);
    }
    merger->tool = run->tool[0] ? merger_text(merger, run->tool) : merger->tool;
}

// Makes the window hold the entries from `first` up to `end`.
static void move_window(struct taking *taking, enum ledger_id id, size_t first, size_t end)
{
    struct window *window = &taking->windows[id];
    if (end <= window->first + window->count)
        return;
    struct store *store = &taking->run.store;
    size_t columns = event_column(id, taking->events.count);
    size_t total = run_rank_starts(&taking->run, id)[taking->run.rank_count];
    window->first = align_down(first, CHUNK_VALUES);
    end = max_u64(end, window->first + CHUNKS_PER_READ / (columns + 1) * CHUNK_VALUES);
    window->count = min_u64(end, total) - window->first;
    free(window->rows);
    window->rows = xmalloc((columns + 1) * window->count * sizeof *window->rows);
    window->values = window->rows + window->count;
    const char *group = ledger_layouts[id].group;
    store_read_columns(store, store_path(store, group, "entry_row"), window->first, window->count, 1, window->rows);
    store_read_columns(store, store_path(store, group, "entry_value"), window->first, window->count, columns,
                       window->values);
}

static void add_values(struct taking *taking, enum ledger_id id, const struct window *window, size_t offset)
{
    struct ledger *ledger = &taking->merger->ledgers[id];
    const struct ledger_layout *layout = ledger->layout;
    for (size_t column = 0; column < event_column(id, taking->events.count); column++) {
        size_t roots = column, cost = column - layout->fixed;
        if (column >= layout->fixed)
            roots = event_column(id, taking->events.events[cost / layout->per_event]) + cost % layout->per_event;
        const uint64_t *values = window->values + column * window->count + offset;
        for (size_t i = 0, count = taking->entries.count; i < count; i++)
            ledger_add(ledger, taking->entries.items[i], roots, values[i]);
    }
}

static void take_entries(struct taking *taking, enum ledger_id id, size_t rank)
{
    const uint64_t *starts = run_rank_starts(&taking->run, id);
    size_t count = starts[rank + 1] - starts[rank];
    if (!count)
        return;
    move_window(taking, id, starts[rank], starts[rank + 1]);
    const struct window *window = &taking->windows[id];
    size_t offset = starts[rank] - window->first;
    const uint64_t *rows = window->rows + offset;
    const number_list *roots = &taking->rows[id];
    struct ledger *ledger = &taking->merger->ledgers[id];
    number_list *entries = &taking->entries;
    entries->items = vector_reserve(entries->items, entries->count = count, &entries->capacity, sizeof *entries->items);
    for (size_t i = 0; i < count; i++) {
        if (taking->run.store.failed || rows[i] >= roots->count) {
            taking->run.store.failed = true;
            return;
        }
        entries->items[i] = ledger_entry(ledger, roots->items[rows[i]]);
    }
    add_values(taking, id, window, offset);
    // A function's numbers are the sum of its parts'.
    for (size_t i = 0; id == LEDGER_PARTS && i < count; i++) {
        const struct part_row *part = row_set_at(&ledger->keys, roots->items[rows[i]]);
        entries->items[i] = ledger_entry(&taking->merger->ledgers[LEDGER_FUNCTIONS], part->function);
    }
    if (id == LEDGER_PARTS)
        add_values(taking, LEDGER_FUNCTIONS, window, offset);
}

static void take_rank(struct taking *taking, size_t number)
{
    struct rank_row *rank = taking->merger->rank;
    *rank = taking->run.ranks[number];
    rank->rank += taking->group.first;
    carry_over_row(&taking->carry, &rank_table, rank);
    if (rank->failure[0] || rank->frame_count)
        rank->first_frame = taking->frames[rank->first_frame];
    for (enum ledger_id id = LEDGER_FUNCTIONS + 1; id < LEDGER_COUNT; id++)
        take_entries(taking, id, number);
    merger_end_rank(taking->merger);
}

static enum group_outcome take_run(struct taking *taking, struct places *places)
{
    struct run *run = &taking->run;
    size_t size = 0, revisions = places_revisions(places);
    const void *log = store_read_bytes(&run->store, LOOKUPS_PATH, &size);
    if (run->store.failed || run->rank_count != (size_t)(taking->group.end - taking->group.first))
        return GROUP_REFUSED;
    struct renumbering renumbering = {0};
    bool agrees = lookups_replay(places, log, size, &renumbering);
    taking->rows[LEDGER_FUNCTIONS] = renumbering.functions;
    taking->rows[LEDGER_LINES] = renumbering.lines;
    // After a revision, the group's first ranks would get names that they could not have had.
    if (!agrees)
        return places_revisions(places) == revisions ? GROUP_REFUSED : GROUP_SPOILED;
    if (renumbering.functions.count != run->function_count || !carry_over_events(&taking->carry, &taking->events))
        return GROUP_SPOILED;
    take_rows(taking);
    take_lists(taking);
    for (size_t rank = 0; rank < run->rank_count && !run->store.failed; rank++)
        take_rank(taking, rank);
    return run->store.failed ? GROUP_SPOILED : GROUP_TAKEN;
}

enum group_outcome group_result_take(struct merger *merger, struct places *places, struct rank_span group,
                                     const char *path)
{
    struct taking taking = {.merger = merger, .group = group, .carry = {.merger = merger, .earlier = &taking.run}};
    char *error = NULL;
    enum group_outcome outcome = GROUP_REFUSED;
    if (run_open_unchecked(&taking.run, path, &error)) {
        outcome = take_run(&taking, places);
        run_close(&taking.run, &error);
    }
    for (enum ledger_id id = 0; id < LEDGER_COUNT; id++) {
        free(taking.rows[id].items);
        free(taking.windows[id].rows);
    }
    carry_over_free(&taking.carry);
    free(taking.entries.items);
    free(error);
    return outcome;
}
