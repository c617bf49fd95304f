// `mpigrind report --json`: everything, with one number for each rank.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/export/json.h"
#include "aggregate/query/delays.h"
#include "aggregate/query/efficiency.h"
#include "aggregate/query/losses.h"
#include "aggregate/query/timeline.h"

static void write_rank(struct json *json, const struct run *run, const struct rank_row *rank)
{
    json_open(json, NULL, '{');
    for (const struct field *field = rank_table.fields; field->name; field++) {
        const void *value = (const char *)rank + field->offset;
        if (value == &rank->complete || value == &rank->has_counts)
            json_bool(json, field->name, *(const int64_t *)value);
        else if (field->type == FIELD_TEXT)
            json_text(json, field->name, *(const char *const *)value);
        else if (value != &rank->first_frame && value != &rank->frame_count)
            json_integer(json, field->name, *(const int64_t *)value);
    }
    json_stack(json, "failure_stack",
               &(struct stack_view){NULL, run->frames + rank->first_frame, rank->frame_count, NO_ROW});
    json_close(json, '}');
}

static void write_descriptions(struct json *json, const struct run *run)
{
    json_open(json, "events", '[');
    for (size_t event = 0; event < run->event_count; event++)
        json_text(json, NULL, run->events[event]);
    json_close(json, ']');
    json_open(json, "ranks", '[');
    for (size_t i = 0; i < run->chosen.count; i++)
        write_rank(json, run, &run->ranks[run->chosen.items[i]]);
    json_close(json, ']');
    json_open(json, "objects", '[');
    for (const struct object_row *object = run->objects; object < run->objects + run->object_count; object++) {
        json_open(json, NULL, '{');
        json_text(json, "path", object->path);
        json_text(json, "build_id", object->build_id);
        json_text(json, "state", object->state);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "properties", '[');
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        if (!run->is_chosen[row->rank])
            continue;
        json_open(json, NULL, '{');
        json_integer(json, "rank", row->rank);
        json_text(json, "key", row->key);
        json_text(json, "value", row->value);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_jobs_and_losses(struct json *json, struct run *run)
{
    json_open(json, "jobs", '[');
    for (const struct job_row *row = run->jobs; row < run->jobs + run->job_count; row++) {
        if (!run->is_chosen[row->rank])
            continue;
        json_open(json, NULL, '{');
        json_integer(json, "job", row->job);
        json_integer(json, "rank", row->rank);
        json_text(json, "command", row->command);
        json_text(json, "state", row->state);
        json_bool(json, "failed", row->failed);
        json_close(json, '}');
    }
    json_close(json, ']');
    size_t count = 0;
    const char **losses = run_losses(run, &count);
    json_open(json, "losses", '[');
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, losses[i]);
    json_close(json, ']');
}

static void write_by_rank(struct json *json, const char *key, struct row_reader *reader, size_t row, size_t column)
{
    const struct run *run = reader->run;
    const uint64_t *values = row_reader_get(reader, row, column);
    json_open(json, key, '[');
    for (size_t i = 0; i < run->chosen.count; i++) {
        if (run->ranks[run->chosen.items[i]].has_counts)
            json_count(json, NULL, values[i]);
        else
            json_null(json, NULL);
    }
    json_close(json, ']');
}

static void write_events(struct json *json, const char *key, struct row_reader *reader, size_t row, size_t shift)
{
    json_open(json, key, '{');
    for (size_t event = 0; event < reader->run->event_count; event++)
        write_by_rank(json, reader->run->events[event], reader, row, event_column(reader->id, event) + shift);
    json_close(json, '}');
}

static void write_place(struct json *json, const char *file, int64_t line)
{
    json_text(json, "file", base_name(file));
    json_text(json, "path", file);
    json_integer(json, "line", line);
}

static void describe_function(struct json *json, const struct run *run, const void *row)
{
    const struct function_row *function = row;
    json_count(json, "id", function - run->functions);
    json_text(json, "name", function->name);
    write_place(json, function->file, function->line);
    json_text(json, "object", base_name(function->object));
    json_count(json, "offset", function->offset);
}

static void describe_edge(struct json *json, const struct run *run, const void *row)
{
    const struct edge_row *edge = row;
    json_text(json, "caller", run->functions[edge->caller].name);
    json_text(json, "callee", run->functions[edge->callee].name);
    json_integer(json, "caller_id", edge->caller);
    json_integer(json, "callee_id", edge->callee);
}

static void describe_data(struct json *json, const struct run *run, const void *row)
{
    const struct data_row *data = row;
    (void)run;
    json_text(json, "name", data->name);
    json_text(json, "kind", data->kind);
    write_place(json, data->file, data->line);
    json_text(json, "object", base_name(data->object));
}

static void describe_part(struct json *json, const struct run *run, const void *row)
{
    const struct part_row *part = row;
    json_integer(json, "phase", part->phase);
    json_text(json, "phase_name", part->phase_name);
    json_integer(json, "thread", part->thread);
    json_text(json, "function", run->functions[part->function].name);
    json_integer(json, "function_id", part->function);
}

static void describe_mpi_call(struct json *json, const struct run *run, const void *row)
{
    const struct mpi_call_row *call = row;
    json_text(json, "function", run->functions[call->function].name);
    json_text(json, "caller", call->caller);
    write_place(json, call->file, call->line);
}

static void describe_size(struct json *json, const struct run *run, const void *row)
{
    const struct message_size_row *size = row;
    (void)run;
    json_count(json, "min_bytes", size->min_bytes);
    json_count(json, "max_bytes", size->max_bytes);
}

static void describe_blocked(struct json *json, const struct run *run, const void *row)
{
    (void)run;
    json_text(json, "call_path", ((const struct blocked_row *)row)->path);
}

static void describe_heap_site(struct json *json, const struct run *run, const void *row)
{
    const struct heap_site_row *site = row;
    (void)run;
    json_text(json, "name", site->name);
    json_text(json, "function", site->function);
    write_place(json, site->file, site->line);
}

static void describe_heap_stack(struct json *json, const struct run *run, const void *row)
{
    const struct heap_stack_row *stack = row;
    (void)run;
    json_text(json, "site", stack->site);
    json_text(json, "call_path", stack->path);
}

static const struct list {
    const char *key;
    enum ledger_id id;
    void (*describe)(struct json *json, const struct run *run, const void *row);
    const char *costs_keys[2];
} lists[] = {
    {"functions", LEDGER_FUNCTIONS, describe_function, {"self", "inclusive"}},
    {"edges", LEDGER_EDGES, describe_edge, {"inclusive"}},
    {"data", LEDGER_DATA, describe_data, {"events"}},
    {"parts", LEDGER_PARTS, describe_part, {"self", "inclusive"}},
    {"mpi_calls", LEDGER_MPI_CALLS, describe_mpi_call, {NULL}},
    {"message_sizes", LEDGER_MESSAGE_SIZES, describe_size, {NULL}},
    {"blocked", LEDGER_BLOCKED, describe_blocked, {NULL}},
};

// One phase of one thread would only repeat the functions.
static bool has_several_parts(struct run *run)
{
    size_t count = 0;
    const struct part_row *parts = run_rows(run, LEDGER_PARTS, &count);
    for (size_t i = 0; i < count; i++)
        if (parts[i].phase || parts[i].thread || parts[i].phase_name[0])
            return true;
    return false;
}

static void write_list(struct json *json, struct run *run, const struct list *list)
{
    const struct ledger_layout *layout = &ledger_layouts[list->id];
    size_t row_size = list->id == LEDGER_FUNCTIONS ? function_table.row_size : layout->rows.row_size;
    size_t count = 0;
    const char *rows = list->id != LEDGER_PARTS || has_several_parts(run) ? run_rows(run, list->id, &count) : NULL;
    struct row_reader reader = {.run = run, .id = list->id, .columns = event_column(list->id, run->event_count)};
    json_open(json, list->key, '[');
    for (size_t row = 0; row < count && reader.columns; row++) {
        json_open(json, NULL, '{');
        list->describe(json, run, rows + row * row_size);
        for (size_t column = 0; column < layout->fixed; column++)
            write_by_rank(json, layout->fixed_names[column], &reader, row, column);
        for (size_t shift = 0; shift < layout->per_event; shift++)
            write_events(json, list->costs_keys[shift], &reader, row, shift);
        json_close(json, '}');
    }
    json_close(json, ']');
    free(reader.values);
}

static void write_messages(struct json *json, struct run *run)
{
    size_t count = 0;
    const struct message_row *rows = run_rows(run, LEDGER_MESSAGES, &count);
    struct row_reader reader = {.run = run, .id = LEDGER_MESSAGES, .columns = COLUMN_BYTES + 1};
    json_open(json, "messages", '[');
    for (size_t row = 0; row < count; row++) {
        const uint64_t *counts = row_reader_get(&reader, row, COLUMN_COUNT);
        const uint64_t *bytes = row_reader_get(&reader, row, COLUMN_BYTES);
        for (size_t i = 0; i < run->chosen.count; i++) {
            if (!counts[i])
                continue;
            json_open(json, NULL, '{');
            json_count(json, "from", run->chosen.items[i]);
            json_integer(json, "to", rows[row].to);
            json_count(json, "count", counts[i]);
            json_count(json, "bytes", bytes[i]);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
    free(reader.values);
}

static void write_efficiency(struct json *json, const struct run *run)
{
    struct efficiency efficiency = run_efficiency(run);
    if (!efficiency.critical_path) {
        json_null(json, "efficiency");
        return;
    }
    json_open(json, "efficiency", '{');
    json_count(json, "critical_path", efficiency.critical_path);
    json_real(json, "load_balance", efficiency.load_balance);
    json_real(json, "serialisation", efficiency.serialisation);
    json_real(json, "parallel", efficiency.load_balance * efficiency.serialisation);
    json_close(json, '}');
}

static void write_delays(struct json *json, const struct run *run, struct delays delays)
{
    json_open(json, "meanwhile", '[');
    for (size_t i = 0; i < delays.count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "function", run->functions[delays.items[i].function].name);
        json_real(json, "share", delays.items[i].share);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_waits(struct json *json, struct run *run)
{
    size_t count = 0;
    const struct wait_row *rows = run_rows(run, LEDGER_WAITS, &count);
    struct row_reader reader = {.run = run, .id = LEDGER_WAITS, .columns = COLUMN_WAITED_FOR + 1};
    json_open(json, "waits", '[');
    for (size_t row = 0; row < count; row++) {
        json_open(json, NULL, '{');
        json_text(json, "function", run->functions[rows[row].function].name);
        json_text(json, "caller", rows[row].caller);
        write_place(json, rows[row].file, rows[row].line);
        json_text(json, "call_path", rows[row].path);
        write_by_rank(json, "instructions", &reader, row, COLUMN_WAITED);
        write_by_rank(json, "wall_ns", &reader, row, COLUMN_WAITED_NS);
        const uint64_t *ranks_plus_one = row_reader_get(&reader, row, COLUMN_WAITED_FOR);
        json_open(json, "waited_for", '[');
        for (size_t i = 0; i < run->chosen.count; i++) {
            if (ranks_plus_one[i])
                json_count(json, NULL, ranks_plus_one[i] - 1);
            else
                json_null(json, NULL);
        }
        json_close(json, ']');
        write_delays(json, run, run_delays(run, &rows[row], row_reader_get(&reader, row, COLUMN_WAITED)));
        json_close(json, '}');
    }
    json_close(json, ']');
    free(reader.values);
}

static void write_critical_path(struct json *json, struct run *run)
{
    const struct timeline *timeline = run_timeline(run);
    json_open(json, "critical_path", '[');
    for (const struct path_cost *first = timeline->costs, *end = first + timeline->cost_count, *cost = first;
         first < end; first = cost) {
        json_open(json, NULL, '{');
        json_text(json, "function", timeline_function_name(run, first->function));
        json_open(json, "instructions", '[');
        for (size_t rank = 0; rank < run->rank_count; rank++) {
            bool is_on_path = cost < end && cost->function == first->function && cost->rank == rank;
            if (run->is_chosen[rank])
                json_count(json, NULL, is_on_path ? cost->instructions : 0);
            cost += is_on_path;
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_heap(struct json *json, struct run *run)
{
    if (!run_row_count(run, LEDGER_HEAP_STEPS)) {
        json_null(json, "heap");
        return;
    }
    json_open(json, "heap", '{');
    json_open(json, "peak_bytes", '[');
    for (size_t i = 0; i < run->chosen.count; i++) {
        const struct rank_row *rank = &run->ranks[run->chosen.items[i]];
        if (rank->has_counts)
            json_count(json, NULL, rank->heap_peak);
        else
            json_null(json, NULL);
    }
    json_close(json, ']');
    write_list(json, run, &(struct list){"sites", LEDGER_HEAP_SITES, describe_heap_site, {NULL}});
    write_list(json, run, &(struct list){"stacks", LEDGER_HEAP_STACKS, describe_heap_stack, {NULL}});
    json_close(json, '}');
}

void write_json_report(struct run *run, size_t event, FILE *stream)
{
    struct json json = {.stream = stream};
    (void)event;
    json_open(&json, NULL, '{');
    json_count(&json, "format_version", 1); // of this report, whose layout is not that of run.h5
    json_text(&json, "tool", run->tool);
    write_descriptions(&json, run);
    write_jobs_and_losses(&json, run);
    json_findings(&json, run);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        write_list(&json, run, &lists[i]);
    write_messages(&json, run);
    write_efficiency(&json, run);
    write_waits(&json, run);
    write_critical_path(&json, run);
    write_heap(&json, run);
    json_close(&json, '}');
    fputc('\n', stream);
}
