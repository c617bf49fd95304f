// What the cache and branch simulations found: rates, the use made of loaded lines, and costs by data structure.
#include "aggregate/report/report.h"

enum { MAX_SUMMED_EVENTS = 3, WASTEFUL_FUNCTIONS = 5, WASTEFUL_PERCENT = 10, SUMMARY_ROWS = 3 };

// Events to add up. The list ends early with NULL.
typedef const char *event_sum[MAX_SUMMED_EVENTS];

static const struct rate {
    const char *title;
    event_sum part, whole;
    const char *whole_title;
} rates[] = {
    {"I1 misses", {"I1mr"}, {"Ir"}, "instructions"},
    {"D1 misses", {"D1mr", "D1mw"}, {"Dr", "Dw"}, "data accesses"},
    {"L2 data misses", {"D2mr", "D2mw"}, {"Dr", "Dw"}, "data accesses"},
    {"LL data misses", {"DLmr", "DLmw"}, {"Dr", "Dw"}, "data accesses"},
    {"TLB misses", {"DTLBmr", "DTLBmw"}, {"Dr", "Dw"}, "data accesses"},
    {"Mispredictions", {"Bcm", "Bim"}, {"Bc", "Bi"}, "branches"},
};

// A line is loaded at each miss.
static const struct cache_use {
    const char *cache, *title, *loss;
    event_sum loads;
} cache_uses[] = {
    {"D1", "first-level", "SpLoss1", {"D1mr", "D1mw", "I1mr"}},
    {"LL", "last-level", "SpLoss2", {"DLmr", "DLmw", "ILmr"}},
};

// By row. `shift` is 1 for a function's inclusive cost.
static const uint64_t *sum_by_row(struct run *run, enum ledger_id id, const event_sum events, size_t shift)
{
    size_t row_count = run_row_count(run, id);
    uint64_t *sums = run_allocate(run, row_count, sizeof *sums);
    for (size_t i = 0; i < MAX_SUMMED_EVENTS && events[i]; i++) {
        int64_t event = run_event(run, events[i]);
        for (size_t row = 0; event != NO_ROW && row < row_count; row++)
            sums[row] += run_totals(run, id, event_column(id, event) + shift)[row];
    }
    return sums;
}

static uint64_t sum_of(struct run *run, const event_sum events)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < MAX_SUMMED_EVENTS && events[i]; i++)
        if (run_event(run, events[i]) != NO_ROW)
            sum += run_event_total(run, run_event(run, events[i]));
    return sum;
}

static void print_rates(struct report *report)
{
    struct run *run = report->run;
    print_heading(&report->terminal, "Simulated misses");
    for (const struct rate *rate = rates; rate < rates + COUNT_OF(rates); rate++) {
        if (run_event(run, rate->part[0]) == NO_ROW)
            continue;
        uint64_t part = sum_of(run, rate->part);
        uint64_t whole = sum_of(run, rate->whole);
        print_text(&report->terminal, STYLE_PLAIN, 2, "%-14s  %15s  %6.2f%% of %s %s", rate->title,
                   with_commas(part).text, whole ? 100.0 * part / whole : 0, with_commas(whole).text,
                   rate->whole_title);
    }
}

static void print_totals(struct report *report)
{
    struct run *run = report->run;
    print_heading(&report->terminal, "Events (--sort=EVENT lists the functions by one)");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "<Event");
    table_column(&table, 0, "Total");
    table_column(&table, 1, "Most");
    table_column(&table, 0, "<In function");
    for (size_t event = 0; event < run->event_count; event++) {
        size_t count = 0;
        const uint64_t *costs = run_totals(run, LEDGER_FUNCTIONS, self_column(event));
        const size_t *order = run_ranking(run, costs, run->function_count, &count);
        table_cell(&table, "%s", run->events[event]);
        table_number(&table, run_event_total(run, event));
        table_share(&table, count ? costs[order[0]] : 0, run_event_total(run, event));
        table_cell(&table, "%s", count ? function_label(report, order[0]) : "");
    }
    table_print(&table);
}

static unsigned unused_percent(uint64_t lost, uint64_t loaded)
{
    return loaded > lost ? (unsigned)(100.0 * lost / loaded + 0.5) : 100;
}

// The waste that is each function's doing: its own, and that of what it calls again and again, such as an accessor
// in a loop. Those that only lead there, such as main, are not to blame.
static const uint64_t *blamed_waste(struct run *run, int64_t event)
{
    size_t edge_count = 0;
    const struct edge_row *edges = run_rows(run, LEDGER_EDGES, &edge_count);
    const uint64_t *costs = run_totals(run, LEDGER_EDGES, event_column(LEDGER_EDGES, event));
    const uint64_t *edge_calls = run_totals(run, LEDGER_EDGES, COLUMN_CALLS);
    const uint64_t *calls = run_totals(run, LEDGER_FUNCTIONS, COLUMN_CALLS);
    uint64_t *blamed = run_allocate(run, run->function_count, sizeof *blamed);
    memcpy(blamed, run_totals(run, LEDGER_FUNCTIONS, self_column(event)), run->function_count * sizeof *blamed);
    for (size_t i = 0; i < edge_count; i++)
        if (edge_calls[i] > max_u64(calls[edges[i].caller], run->counted) * 2)
            blamed[edges[i].caller] += costs[i];
    return blamed;
}

static void print_cache_use(struct report *report, const struct cache_use *use)
{
    struct run *run = report->run;
    int64_t event = run_event(run, use->loss);
    uint64_t line_size = run_line_size(run, use->cache);
    uint64_t loaded = sum_of(run, use->loads) * line_size;
    if (event == NO_ROW || !loaded)
        return;
    uint64_t total_lost = run_event_total(run, event);
    print_heading(&report->terminal, "Use of the %s cache: %u%% of the bytes loaded were never used (%sB of %sB)",
                  use->title, unused_percent(total_lost, loaded), abbreviated(total_lost).text,
                  abbreviated(loaded).text);
    const uint64_t *lost = run_totals(run, LEDGER_FUNCTIONS, inclusive_column(event));
    const uint64_t *loads = sum_by_row(run, LEDGER_FUNCTIONS, use->loads, 1);
    const uint64_t *blamed = blamed_waste(run, event);
    size_t count = 0;
    const size_t *order = run_ranking(run, lost, run->function_count, &count);
    size_t limit = report->is_summary ? SUMMARY_ROWS : WASTEFUL_FUNCTIONS;
    for (size_t i = 0, shown = 0; i < count && shown < limit && lost[order[i]] > loaded / 100; i++) {
        unsigned percent = unused_percent(lost[order[i]], loads[order[i]] * line_size);
        if (blamed[order[i]] < lost[order[i]] / 2 || percent < WASTEFUL_PERCENT)
            continue;
        print_text(&report->terminal, STYLE_PLAIN, 2,
                   "In %s and what it calls, %u%% of the bytes loaded were never used (%sB).",
                   function_label(report, order[i]), percent, abbreviated(lost[order[i]]).text);
        shown++;
    }
}

static void print_data(struct report *report)
{
    static const struct {
        const char *title;
        event_sum events;
        int expendability;
    } columns[] = {
        {"D1 misses", {"D1mr", "D1mw"}, 0},
        {"LL misses", {"DLmr", "DLmw"}, 1},
        {"Reads", {"Dr"}, 3},
        {"Writes", {"Dw"}, 4},
        {"Unused bytes", {"SpLoss1"}, 2},
    };
    struct run *run = report->run;
    size_t row_count = 0;
    const struct data_row *rows = run_rows(run, LEDGER_DATA, &row_count);
    const uint64_t *values[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        values[i] =
            run_event(run, columns[i].events[0]) == NO_ROW ? NULL : sum_by_row(run, LEDGER_DATA, columns[i].events, 0);
    bool is_by_event = report->event && run_sum(run, LEDGER_DATA, event_column(LEDGER_DATA, report->event));
    const uint64_t *keys =
        is_by_event ? run_totals(run, LEDGER_DATA, event_column(LEDGER_DATA, report->event)) : values[0];
    size_t count = 0;
    const size_t *order = keys ? run_ranking(run, keys, row_count, &count) : NULL;
    if (!count)
        return;
    print_heading(&report->terminal, "Data structures by %s; heap blocks go by the line that allocated them",
                  is_by_event ? event_name(report) : columns[0].title);
    struct table table = {.terminal = &report->terminal};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (values[i])
            table_column(&table, columns[i].expendability, "%s", columns[i].title);
    table_column(&table, 5, "<Kind");
    table_column(&table, 0, "<Name");
    for (size_t row = 0; row < rows_shown(report, count) && (!report->is_summary || row < SUMMARY_ROWS); row++) {
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            if (values[i])
                table_number(&table, values[i][order[row]]);
        table_cell(&table, "%s", rows[order[row]].kind);
        table_cell(&table, "%s", rows[order[row]].name);
    }
    table_print(&table);
    print_rows_left_out(report, count);
}

void print_rates_and_cache_use(struct report *report)
{
    struct run *run = report->run;
    if (run->function_count && (run_event(run, "D1mr") != NO_ROW || run_event(run, "Bcm") != NO_ROW))
        print_rates(report);
    for (size_t i = 0; i < COUNT_OF(cache_uses) && !run->is_part_chosen; i++)
        print_cache_use(report, &cache_uses[i]);
}

void print_events(struct report *report)
{
    struct run *run = report->run;
    if (run->event_count < 2 || !run->function_count)
        return;
    if (!report->is_summary)
        print_totals(report);
    print_rates_and_cache_use(report);
    if (!run->is_part_chosen)
        print_data(report);
}
