// How cost changed between two runs.
#include "aggregate/report/changes.h"

#include "aggregate/query/efficiency.h"

enum { OLD, NEW, RUNS };

static void add_change_cells(struct table *table, uint64_t before, uint64_t after)
{
    table_number(table, before);
    table_number(table, after);
    table_cell(table, "%s%s",
               after > before   ? "+"
               : after < before ? "-"
                                : "",
               with_commas(after > before ? after - before : before - after).text);
    if (before)
        table_cell(table, "%+.2f%%", 100 * ((double)after - (double)before) / before);
    else
        table_cell(table, "%s", after ? "new" : "-");
}

static struct table start_change_table(struct report *report, const char *subject)
{
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 2, "Before");
    table_column(&table, 1, "After");
    table_column(&table, 0, "Change");
    table_column(&table, 0, "%%");
    table_column(&table, 0, "<%s", subject);
    return table;
}

static uint64_t total_of(struct run *run, const char *event)
{
    return run_event_total(run, run_event(run, event));
}

void print_total_changes(struct report *report, struct run *old)
{
    print_heading(&report->terminal, "Totals over all ranks");
    struct table table = start_change_table(report, "Event");
    for (size_t i = 0; i < report->run->event_count; i++) {
        const char *event = report->run->events[i];
        add_change_cells(&table, total_of(old, event), total_of(report->run, event));
        table_cell(&table, "%s (%s)", event, event_meaning(event));
    }
    table_print(&table);
}

void print_parallel_changes(struct report *report, struct run *old)
{
    struct run *new = report->run;
    struct efficiency before = run_efficiency(old), after = run_efficiency(new);
    if (!before.critical_path || !after.critical_path || old->rank_count + new->rank_count == 2)
        return;
    print_heading(&report->terminal, "On an ideal network");
    struct table table = start_change_table(report, "Figure");
    add_change_cells(&table, before.critical_path, after.critical_path);
    table_cell(&table, "Critical path, in instructions");
    add_change_cells(&table, total_of(old, event_name(report)) / old->rank_count,
                     total_of(new, event_name(report)) / new->rank_count);
    table_cell(&table, "%s for each rank", event_name(report));
    add_change_cells(&table, run_sum(old, LEDGER_MPI_CALLS, COLUMN_BYTES_SENT) / old->rank_count,
                     run_sum(new, LEDGER_MPI_CALLS, COLUMN_BYTES_SENT) / new->rank_count);
    table_cell(&table, "Bytes sent for each rank");
    table_print(&table);
    print_text(&report->terminal, STYLE_PLAIN, 2,
               "Load balance went from %.0f%% to %.0f%%, and serialisation from %.0f%% to %.0f%%.",
               100 * before.load_balance, 100 * after.load_balance, 100 * before.serialisation,
               100 * after.serialisation);
}

struct costs_by_name {
    struct interner names;
    uint64_t *costs[RUNS];
};

static struct costs_by_name costs_by_name(struct report *report, struct run *old, bool is_of_busiest_rank)
{
    struct costs_by_name matched = {0};
    for (int i = OLD; i < RUNS; i++) {
        struct run *run = i == OLD ? old : report->run;
        matched.costs[i] = run_allocate(run, old->function_count + report->run->function_count, sizeof(uint64_t));
        size_t column = self_column(run_event(run, event_name(report)));
        const uint64_t *self = is_of_busiest_rank ? run_spread(run, LEDGER_FUNCTIONS, column).max
                                                  : run_totals(run, LEDGER_FUNCTIONS, column);
        for (size_t function = 0; function < run->function_count; function++) {
            const char *name = run->functions[function].name;
            matched.costs[i][intern(&matched.names, name, strlen(name))] += self[function];
        }
    }
    return matched;
}

// The cost beyond its part of the same problem, in whichever run has more ranks.
static uint64_t unshared_cost(const uint64_t costs[RUNS], const size_t ranks[RUNS])
{
    int more = ranks[NEW] > ranks[OLD] ? NEW : OLD;
    uint64_t part = (uint64_t)((unsigned __int128)costs[!more] * ranks[!more] / ranks[more]);
    return costs[more] > part + part / 10 ? costs[more] - part : 0;
}

void print_function_changes(struct report *report, struct run *old)
{
    const size_t ranks[RUNS] = {old->rank_count, report->run->rank_count};
    bool is_scaled = ranks[OLD] != ranks[NEW];
    struct costs_by_name matched = costs_by_name(report, old, is_scaled);
    size_t count = matched.names.entries.count;
    uint64_t *weights = run_allocate(report->run, count, sizeof *weights);
    for (size_t i = 0; i < count; i++) {
        const uint64_t costs[RUNS] = {matched.costs[OLD][i], matched.costs[NEW][i]};
        weights[i] =
            is_scaled ? unshared_cost(costs, ranks) : max_u64(costs[OLD], costs[NEW]) - min_u64(costs[OLD], costs[NEW]);
    }
    const size_t *order = run_ranking(report->run, weights, count, &count);
    if (is_scaled)
        print_heading(&report->terminal, "Functions that fail to scale, by self %s on the busiest rank%s",
                      event_name(report), count ? "" : ": none");
    else
        print_heading(&report->terminal, "Functions whose self %s changed%s", event_name(report),
                      count ? "" : ": none");
    if (count) {
        struct table table = start_change_table(report, "Function");
        for (size_t i = 0; i < rows_shown(report, count); i++) {
            add_change_cells(&table, matched.costs[OLD][order[i]], matched.costs[NEW][order[i]]);
            table_cell(&table, "%s", short_name(&report->terminal, interned_text(&matched.names, order[i])));
        }
        table_print(&table);
        print_rows_left_out(report, count);
    }
    interner_clear(&matched.names);
}
