// The Cachegrind format, for cg_annotate and cg_diff: costs by file, function and line. The chosen ranks are summed.
#include "aggregate/export/formats.h"
#include "aggregate/export/profile_header.h"
#include "aggregate/support/text.h"

static void put_text(FILE *stream, const char *start, const char *text)
{
    fputs(start, stream);
    put_escaped(stream, text[0] ? text : "???", ESCAPE_LINE);
    fputc('\n', stream);
}

static void put_costs(const struct run *run, const uint64_t *costs, FILE *stream)
{
    for (size_t event = 0; event < run->event_count; event++)
        fprintf(stream, " %lu", costs[event]);
    fputc('\n', stream);
}

// Readers insist that the lines add up to the summary. So a line takes no more than its function has `left`.
static void put_line(const struct run *run, const struct line_row *line, const uint64_t *limits, uint64_t *left,
                     FILE *stream)
{
    uint64_t costs[MAX_EVENTS] = {0}, any = 0;
    for (size_t event = 0; event < run->event_count; event++) {
        any |= costs[event] = min_u64(limits[event], left[event]);
        left[event] -= costs[event];
    }
    if (!any)
        return;
    put_text(stream, "fl=", line->file);
    put_text(stream, "fn=", run->functions[line->function].name);
    fprintf(stream, "%ld", line->line);
    put_costs(run, costs, stream);
}

static void put_header(const struct run *run, FILE *stream)
{
    put_cache_model_line(run, stream);
    put_text(stream, "cmd: ", run->ranks[run->chosen.items[0]].command);
    put_events_line(run, stream);
}

void write_cachegrind(struct run *run, size_t event, FILE *stream)
{
    size_t line_count = 0, events = run->event_count;
    const struct line_row *lines = run_rows(run, LEDGER_LINES, &line_count);
    uint64_t *left = run_allocate(run, run->function_count * events, sizeof *left), costs[MAX_EVENTS] = {0};
    for (event = 0; event < events; event++)
        for (size_t function = 0; function < run->function_count; function++)
            left[function * events + event] = run_totals(run, LEDGER_FUNCTIONS, self_column(event))[function];
    put_header(run, stream);
    for (size_t row = 0; row < line_count; row++) {
        for (event = 0; event < events; event++)
            costs[event] = run_totals(run, LEDGER_LINES, event_column(LEDGER_LINES, event))[row];
        if (lines[row].function != NO_ROW)
            put_line(run, &lines[row], costs, left + lines[row].function * events, stream);
    }
    for (size_t function = 0; function < run->function_count; function++) {
        struct line_row start = {(int64_t)function, run->functions[function].file, run->functions[function].line};
        put_line(run, &start, left + function * events, left + function * events, stream);
    }
    for (event = 0; event < events; event++)
        costs[event] = run_event_total(run, event);
    fputs("summary:", stream);
    put_costs(run, costs, stream);
}
