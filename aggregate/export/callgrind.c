// The Callgrind format, for callgrind_annotate and KCachegrind. The chosen ranks are summed.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/export/profile_header.h"
#include "aggregate/support/text.h"

enum name_space { OBJECTS, FILES, FUNCTIONS, NAME_SPACES };

// The rows of a ledger, chained by function.
struct chains {
    int64_t *first, *next;
};

struct writer {
    struct run *run;
    FILE *stream;
    struct interner names[NAME_SPACES];
    const struct line_row *lines;
    const struct edge_row *edges;
    struct chains lines_of, edges_of;
};

static struct chains chain_rows(struct run *run, enum ledger_id id, size_t function_offset)
{
    size_t count = 0;
    const char *rows = run_rows(run, id, &count);
    struct chains chains = {run_allocate(run, run->function_count, sizeof(int64_t)),
                            run_allocate(run, count, sizeof(int64_t))};
    for (size_t function = 0; function < run->function_count; function++)
        chains.first[function] = NO_ROW;
    for (size_t row = count; row-- > 0;) {
        int64_t function = *(const int64_t *)(rows + row * ledger_layouts[id].rows.row_size + function_offset);
        if (function != NO_ROW) {
            chains.next[row] = chains.first[function];
            chains.first[function] = row;
        }
    }
    return chains;
}

// A name is spelt out once and numbered. Readers know a function by its number, so that includes where it lives.
static void put_name(struct writer *writer, const char *key, enum name_space space, const char *identity,
                     const char *name)
{
    size_t known = writer->names[space].entries.count;
    size_t number = intern(&writer->names[space], identity, strlen(identity));
    fprintf(writer->stream, "%s=(%zu)%s", key, number + 1, number == known ? " " : "");
    if (number == known)
        put_escaped(writer->stream, name[0] ? name : "???", ESCAPE_LINE);
    fputc('\n', writer->stream);
}

static void put_function(struct writer *writer, const char *const keys[NAME_SPACES],
                         const struct function_row *function)
{
    put_name(writer, keys[OBJECTS], OBJECTS, function->object, function->object);
    put_name(writer, keys[FILES], FILES, function->file, function->file);
    put_name(writer, keys[FUNCTIONS], FUNCTIONS,
             intern_format(&writer->run->texts, "%s\n%s\n%s", function->object, function->file, function->name),
             function->name);
}

// Returns false if they are all 0.
static bool get_costs(struct run *run, enum ledger_id id, size_t row, uint64_t *costs)
{
    bool has_cost = false;
    for (size_t event = 0; event < run->event_count; event++)
        has_cost |= (costs[event] = run_totals(run, id, event_column(id, event))[row]) != 0;
    return has_cost;
}

static void put_costs(struct writer *writer, const char *start, const uint64_t *costs)
{
    fputs(start, writer->stream);
    for (size_t event = 0; event < writer->run->event_count; event++)
        fprintf(writer->stream, " %lu", costs[event]);
    fputc('\n', writer->stream);
}

static void put_line_costs(struct writer *writer, int64_t line, const uint64_t *costs)
{
    fprintf(writer->stream, "%ld", line);
    put_costs(writer, "", costs);
}

// Code that several functions share can give a line more than its function has left. The function's total wins.
static void put_own_costs(struct writer *writer, size_t function, uint64_t *left)
{
    struct run *run = writer->run;
    const char *own_file = run->functions[function].file;
    const char *file = own_file;
    uint64_t costs[MAX_EVENTS] = {0};
    for (int64_t row = writer->lines_of.first[function]; row != NO_ROW; row = writer->lines_of.next[row]) {
        if (!get_costs(run, LEDGER_LINES, row, costs))
            continue;
        for (size_t event = 0; event < run->event_count; event++)
            left[event] -= costs[event] = min_u64(costs[event], left[event]);
        if (!equal(file, writer->lines[row].file)) {
            file = writer->lines[row].file;
            put_name(writer, equal(file, own_file) ? "fe" : "fi", FILES, file, file);
        }
        put_line_costs(writer, writer->lines[row].line, costs);
    }
    if (!equal(file, own_file))
        put_name(writer, "fe", FILES, own_file, own_file);
    put_line_costs(writer, run->functions[function].line, left);
}

static void put_calls(struct writer *writer, size_t function)
{
    static const char *const keys[] = {"cob", "cfi", "cfn"};
    struct run *run = writer->run;
    uint64_t costs[MAX_EVENTS] = {0};
    for (int64_t row = writer->edges_of.first[function]; row != NO_ROW; row = writer->edges_of.next[row]) {
        // Readers would take the cost of "calls=0" for the caller's own.
        uint64_t calls = run_totals(run, LEDGER_EDGES, COLUMN_CALLS)[row];
        if (!calls)
            continue;
        const struct function_row *callee = &run->functions[writer->edges[row].callee];
        put_function(writer, keys, callee);
        fprintf(writer->stream, "calls=%lu %ld\n", calls, callee->line);
        get_costs(run, LEDGER_EDGES, row, costs);
        put_line_costs(writer, run->functions[function].line, costs);
    }
}

static void put_header(struct writer *writer)
{
    struct run *run = writer->run;
    FILE *stream = writer->stream;
    const struct rank_row *first = &run->ranks[run->chosen.items[0]];
    fprintf(stream, "# callgrind format\nversion: 1\ncreator: mpigrind-" MPIGRIND_VERSION "\ncmd: ");
    put_escaped(stream, first->command, ESCAPE_LINE);
    fprintf(stream, "\ndesc: Sum of: %s\n", rank_set_text(&run->texts, &run->chosen, SIZE_MAX));
    put_cache_model_line(run, stream);
    fputs("positions: line\n", stream);
    put_events_line(run, stream);
}

void write_callgrind(struct run *run, size_t event, FILE *stream)
{
    static const char *const keys[] = {"ob", "fl", "fn"};
    size_t count = 0;
    struct writer writer = {.run = run,
                            .stream = stream,
                            .lines = run_rows(run, LEDGER_LINES, &count),
                            .edges = run_rows(run, LEDGER_EDGES, &count),
                            .lines_of = chain_rows(run, LEDGER_LINES, offsetof(struct line_row, function)),
                            .edges_of = chain_rows(run, LEDGER_EDGES, offsetof(struct edge_row, caller))};
    uint64_t totals[MAX_EVENTS] = {0};
    for (event = 0; event < run->event_count; event++)
        totals[event] = run_event_total(run, event);
    put_header(&writer);
    put_costs(&writer, "summary:", totals);
    for (size_t function = 0; function < run->function_count; function++) {
        uint64_t costs[MAX_EVENTS] = {0};
        if (!get_costs(run, LEDGER_FUNCTIONS, function, costs) &&
            !run_totals(run, LEDGER_FUNCTIONS, COLUMN_CALLS)[function] &&
            !run_totals(run, LEDGER_FUNCTIONS, inclusive_column(0))[function])
            continue;
        fputc('\n', stream);
        put_function(&writer, keys, &run->functions[function]);
        put_own_costs(&writer, function, costs);
        put_calls(&writer, function);
    }
    put_costs(&writer, "\ntotals:", totals);
    for (size_t space = 0; space < NAME_SPACES; space++)
        interner_clear(&writer.names[space]);
}
