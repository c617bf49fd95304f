// The function table with its spread across ranks, one function on every rank, and phases and threads.
#include <stdlib.h>

#include "aggregate/report/report.h"

static size_t spread_column(const struct report *report)
{
    if (report->order == ORDER_CALLS)
        return COLUMN_CALLS;
    return report->order == ORDER_INCLUSIVE ? inclusive_column(report->event) : self_column(report->event);
}

static const size_t *rank_functions(struct report *report, size_t *count)
{
    struct run *run = report->run;
    const uint64_t *totals = run_totals(run, LEDGER_FUNCTIONS, spread_column(report));
    const uint64_t *calls = run_totals(run, LEDGER_FUNCTIONS, COLUMN_CALLS);
    const uint64_t *inclusive = run_totals(run, LEDGER_FUNCTIONS, inclusive_column(report->event));
    uint64_t *weights = run_allocate(run, run->function_count, sizeof *weights);
    for (size_t function = 0; function < run->function_count; function++) {
        if ((!calls[function] && !inclusive[function]) ||
            (report->pattern && !function_matches(report->pattern, run->functions[function].name)))
            continue;
        weights[function] = 1 + totals[function];
        if (report->order == ORDER_IMBALANCE)
            weights[function] = 1 + run_spread(run, LEDGER_FUNCTIONS, spread_column(report)).max[function] -
                                totals[function] / max_u64(run->counted, 1);
    }
    return run_ranking(run, weights, run->function_count, count);
}

static void add_spread_cells(struct report *report, struct table *table, size_t function)
{
    struct run *run = report->run;
    struct spread spread = run_spread(run, LEDGER_FUNCTIONS, spread_column(report));
    double mean = (double)run_totals(run, LEDGER_FUNCTIONS, spread_column(report))[function] / run->counted;
    table_cell(table, "%s", abbreviated(spread.min[function]).text);
    table_cell(table, "%s", abbreviated(mean).text);
    table_cell(table, "%s", abbreviated(spread.max[function]).text);
    if (mean > 0) {
        table_cell(table, spread.min[function] == spread.max[function] ? "-" : "%lu", spread.max_rank[function]);
        table_cell(table, "%.2f", spread.max[function] / mean);
    } else {
        table_cell(table, "-");
        table_cell(table, "-");
    }
}

static void print_function_heading(struct report *report)
{
    const char *event = event_name(report);
    const char *title = report->is_summary ? "Hottest functions" : "Functions";
    if (report->order == ORDER_CALLS)
        print_heading(&report->terminal, "%s by calls", title);
    else if (report->order == ORDER_IMBALANCE)
        print_heading(&report->terminal, "%s by how far one rank's self %s exceeds the mean", title, event);
    else
        print_heading(&report->terminal, "%s by %s %s (%s): %s in all", title,
                      report->order == ORDER_SELF ? "self" : "inclusive", event, event_meaning(event),
                      with_commas(run_event_total(report->run, report->event)).text);
}

void print_functions(struct report *report)
{
    struct run *run = report->run;
    if (!run->event_count || !run->function_count)
        return;
    size_t count = 0;
    const size_t *order = rank_functions(report, &count);
    print_function_heading(report);
    bool is_inclusive = report->order == ORDER_INCLUSIVE;
    struct table table = {.terminal = &report->terminal};
    table_column(&table, is_inclusive ? 4 : 0, "Self %s", event_name(report));
    table_column(&table, is_inclusive ? 6 : 1, "%%");
    table_column(&table, is_inclusive ? 0 : 6, "Inclusive");
    table_column(&table, is_inclusive ? 1 : 9, "%%");
    table_column(&table, report->order == ORDER_CALLS ? 0 : 2, "Calls");
    if (run->counted > 1) {
        table_column(&table, 8, "Min");
        table_column(&table, 7, "Mean");
        table_column(&table, 5, "Max");
        table_column(&table, 4, "On");
        table_column(&table, 3, "Imbalance");
    }
    table_column(&table, 0, "<Function");
    uint64_t total = run_event_total(run, report->event);
    for (size_t i = 0; i < rows_shown(report, count); i++) {
        for (size_t column = self_column(report->event); column <= inclusive_column(report->event); column++) {
            table_number(&table, run_totals(run, LEDGER_FUNCTIONS, column)[order[i]]);
            table_share(&table, run_totals(run, LEDGER_FUNCTIONS, column)[order[i]], total);
        }
        table_number(&table, run_totals(run, LEDGER_FUNCTIONS, COLUMN_CALLS)[order[i]]);
        if (run->counted > 1)
            add_spread_cells(report, &table, order[i]);
        table_cell(&table, "%s", function_label(report, order[i]));
    }
    table_print(&table);
    print_rows_left_out(report, count);
    if (report->is_summary && run->counted > 1)
        print_text(&report->terminal, STYLE_FAINT, 2,
                   "Imbalance is the self cost on the busiest rank (On) over the mean.");
}

static bool is_in_loader(const struct function_row *function)
{
    const char *object = base_name(function->object);
    return (has_prefix(object, "ld-") || has_prefix(object, "ld64.")) && strstr(object, ".so");
}

// A short run spends most of its instructions in loading libraries, which is no use to know.
void print_functions_briefly(struct report *report)
{
    enum { NAMED = 3 };
    struct run *run = report->run;
    if (!run->event_count || !run->function_count)
        return;
    size_t count = 0;
    const size_t *order = rank_functions(report, &count);
    const uint64_t *costs = run_totals(run, LEDGER_FUNCTIONS, self_column(0));
    uint64_t total = run_event_total(run, 0);
    const char *list = "";
    for (size_t i = 0, named = 0; i < count && named < NAMED && costs[order[i]]; i++)
        if (!is_in_loader(&run->functions[order[i]]))
            list = intern_format(&report->terminal.texts, "%s%s %s %s", list, named++ ? "," : ";",
                                 percentage(costs[order[i]], total).text,
                                 short_name(&report->terminal, run->functions[order[i]].name));
    print_line(&report->terminal, STYLE_PLAIN, "Profile: %s instructions%s", abbreviated(total).text, list);
}

static void print_one_by_rank(struct report *report, size_t function)
{
    struct run *run = report->run;
    const size_t columns[] = {COLUMN_CALLS, self_column(report->event), inclusive_column(report->event)};
    const uint64_t *values[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        values[i] = run_function_by_rank(run, function, columns[i]);
    print_heading(&report->terminal, "%s on each rank", function_label(report, function));
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "Rank");
    table_column(&table, 0, "Calls");
    table_column(&table, 0, "Self %s", event_name(report));
    table_column(&table, 1, "Inclusive");
    table_column(&table, 0, "<Host");
    for (size_t position = 0; position < run->chosen.count; position++) {
        const struct rank_row *rank = &run->ranks[run->chosen.items[position]];
        table_cell(&table, "%ld", rank->rank);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            table_cell(&table, "%s", rank->has_counts ? with_commas(values[i][position]).text : "-");
        table_cell(&table, "%s", rank->host);
    }
    table_print(&table);
}

bool print_by_rank(struct report *report, const char *pattern)
{
    struct report matching = *report;
    matching.pattern = pattern;
    size_t count = 0;
    const size_t *order = rank_functions(&matching, &count);
    for (size_t i = 0; i < rows_shown(report, count); i++)
        print_one_by_rank(report, order[i]);
    print_rows_left_out(report, count);
    return count > 0;
}

struct part_sum {
    int64_t number;
    const char *name;
    uint64_t cost, hottest_cost;
    size_t hottest;
};

static int compare_part_sums(const void *left, const void *right)
{
    const struct part_sum *a = left;
    const struct part_sum *b = right;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number) : strcmp(a->name, b->name);
}

// By phase or else by thread. The caller frees the result.
static struct part_sum *sum_parts(struct report *report, bool by_phase, size_t *count)
{
    size_t row_count = 0;
    const struct part_row *rows = run_rows(report->run, LEDGER_PARTS, &row_count);
    const uint64_t *costs = run_totals(report->run, LEDGER_PARTS, self_column(report->event));
    struct part_sum *sums = xcalloc(row_count, sizeof *sums);
    uint64_t *function_costs = xcalloc(row_count, sizeof *function_costs);
    struct interner parts = {0};
    struct interner part_functions = {0};
    for (size_t i = 0; i < row_count; i++) {
        if (!costs[i])
            continue;
        struct part_sum key = {.number = by_phase ? rows[i].phase : rows[i].thread,
                               .name = intern_text(&report->terminal.texts, by_phase ? rows[i].phase_name : "")};
        size_t pair[] = {intern(&parts, &key, sizeof key), rows[i].function};
        uint64_t function_cost = function_costs[intern(&part_functions, pair, sizeof pair)] += costs[i];
        struct part_sum *sum = &sums[pair[0]];
        *sum = sum->name ? *sum : key;
        sum->cost += costs[i];
        if (function_cost > sum->hottest_cost) {
            sum->hottest_cost = function_cost;
            sum->hottest = rows[i].function;
        }
    }
    *count = parts.entries.count;
    qsort(sums, *count, sizeof *sums, compare_part_sums);
    interner_clear(&parts);
    interner_clear(&part_functions);
    free(function_costs);
    return sums;
}

static void print_part_sums(struct report *report, bool by_phase)
{
    size_t count = 0;
    struct part_sum *sums = sum_parts(report, by_phase, &count);
    if (count > 1 || (count && sums[0].name[0])) {
        print_heading(&report->terminal,
                      by_phase ? "Phases (--phase=NUMBER or NAME shows one)" : "Threads (--thread=NUMBER shows one)");
        struct table table = {.terminal = &report->terminal};
        table_column(&table, 0, by_phase ? "<Phase" : "<Thread");
        table_column(&table, 0, "%s", event_name(report));
        table_column(&table, 1, "%%");
        table_column(&table, 0, "<Hottest function");
        uint64_t total = run_event_total(report->run, report->event);
        for (size_t i = 0; i < rows_shown(report, count); i++) {
            table_cell(&table, "%ld %s", sums[i].number, by_phase && !sums[i].name[0] ? "(to the end)" : sums[i].name);
            table_number(&table, sums[i].cost);
            table_share(&table, sums[i].cost, total);
            table_cell(&table, "%s", function_label(report, sums[i].hottest));
        }
        table_print(&table);
        print_rows_left_out(report, count);
    }
    free(sums);
}

void print_parts(struct report *report)
{
    if (!report->run->event_count)
        return;
    print_part_sums(report, true);
    print_part_sums(report, false);
}
