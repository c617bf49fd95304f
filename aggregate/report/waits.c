// Efficiency, and where ranks wait for each other by the instruction clock.
#include <stdlib.h>

#include "aggregate/query/delays.h"
#include "aggregate/query/efficiency.h"
#include "aggregate/query/timeline.h"
#include "aggregate/report/report.h"

// A wait or a difference that is smaller than these is not worth a sentence.
#define LEAST_SHARE_OF_PATH 0.01
#define LEAST_RATIO 1.5
// A rank that causes less of a wait is only one of several.
#define SHARE_OF_ONE_CULPRIT 0.75

// Who waits at one call path.
struct waiters {
    number_list ranks;
    uint64_t longest;
    uint64_t *caused; // by rank: the instructions that others spent waiting for it, as far as they tell
    size_t culprit;   // the rank with the most of those
    double culprits_share;
    struct delays delays;
};

static struct row_reader wait_reader(struct run *run)
{
    return (struct row_reader){.run = run, .id = LEDGER_WAITS, .columns = COLUMN_WAITED_FOR_THAT + 1};
}

static struct waiters waiters_at(struct row_reader *reader, size_t row)
{
    struct run *run = reader->run;
    struct waiters waiters = {.caused = run_allocate(run, run->rank_count, sizeof(uint64_t))};
    const uint64_t *waited = row_reader_get(reader, row, COLUMN_WAITED);
    const uint64_t *ranks_plus_one = row_reader_get(reader, row, COLUMN_WAITED_FOR);
    const uint64_t *for_that_rank = row_reader_get(reader, row, COLUMN_WAITED_FOR_THAT);
    uint64_t total = 0;
    for (size_t i = 0; i < run->chosen.count; i++) {
        waiters.longest = max_u64(waiters.longest, waited[i]);
        total += waited[i];
        if (ranks_plus_one[i] - 1 < run->rank_count)
            waiters.caused[ranks_plus_one[i] - 1] += for_that_rank[i];
    }
    for (size_t i = 0; i < run->chosen.count; i++)
        if (waited[i] && waited[i] >= waiters.longest / 10)
            *VECTOR_PUSH(&waiters.ranks) = run->chosen.items[i];
    for (size_t rank = 0; rank < run->rank_count; rank++)
        if (waiters.caused[rank] > waiters.caused[waiters.culprit])
            waiters.culprit = rank;
    waiters.culprits_share = total ? (double)waiters.caused[waiters.culprit] / (double)total : 0;
    const struct wait_row *rows = run_rows(run, LEDGER_WAITS, &(size_t){0});
    waiters.delays = run_delays(run, &rows[row], waited);
    return waiters;
}

struct excess {
    size_t culprit;
    uint64_t *own, *others;
};

static void add_costs(const struct rank_values *rank, void *context)
{
    struct excess *excess = context;
    for (size_t i = 0; i < rank->count; i++)
        (rank->rank == excess->culprit ? excess->own : excess->others)[rank->rows[i]] += rank->values[i];
}

// The function in which the late rank does most beyond the other ranks' mean, if that can account for the wait.
// Totals are of the whole run, so samples of this very wait overrule them.
static const char *reason_for(struct report *report, const struct waiters *waiters)
{
    struct run *run = report->run;
    struct delays delays = waiters->delays;
    if (!run->event_count || run->chosen.count < 2 || !run->is_chosen[waiters->culprit])
        return "";
    struct excess excess = {waiters->culprit, run_allocate(run, run->function_count, sizeof(uint64_t)),
                            run_allocate(run, run->function_count, sizeof(uint64_t))};
    run_visit(run, LEDGER_FUNCTIONS, self_column(0), add_costs, &excess);
    double most = 0, mean_there = 0;
    size_t function = 0;
    for (size_t i = 0; i < run->function_count; i++) {
        double mean = (double)excess.others[i] / (double)(run->chosen.count - 1);
        if ((double)excess.own[i] - mean > most && (!delays.count || i == delays.items[0].function)) {
            most = (double)excess.own[i] - mean;
            mean_there = mean;
            function = i;
        }
    }
    if (!most || most < (double)waiters->longest / 2 || most < (LEAST_RATIO - 1) * mean_there)
        return "";
    const char *name = function_label(report, function);
    if (mean_there < 1)
        return intern_format(&run->texts, ", which alone runs %s", name);
    return intern_format(&run->texts, ", which spends %.1f times as long in %s", 1 + most / mean_there, name);
}

static const char *call_label(struct report *report, const struct wait_row *row)
{
    const char *place = row->line ? intern_format(&report->run->texts, "%s:%ld", base_name(row->file), row->line)
                                  : short_name(&report->terminal, row->caller);
    return intern_format(&report->run->texts, "%s (%s)", report->run->functions[row->function].name, place);
}

// Such as "mostly burn", or "burn (45%) and mix (30%)".
static const char *delays_label(struct report *report, struct delays delays)
{
    struct interner *texts = &report->run->texts;
    if (delays.count && delays.items[0].share > 0.5)
        return intern_format(texts, "mostly %s", function_label(report, delays.items[0].function));
    const char *label = "";
    for (size_t i = 0; i < delays.count; i++)
        label = intern_format(texts, "%s%s%s (%.0f%%)", label,
                              !i                     ? ""
                              : i + 1 < delays.count ? ", "
                                                     : " and ",
                              function_label(report, delays.items[i].function), 100 * delays.items[i].share);
    return label;
}

// Where totals do not tell, as when the imbalance moves, samples do; and failing those, a timeline.
static const char *late_ranks_label(struct report *report, const struct waiters *waiters, int64_t mpi_function)
{
    struct run *run = report->run;
    struct interner *texts = &run->texts;
    bool is_one = waiters->culprits_share > SHARE_OF_ONE_CULPRIT;
    const char *who = is_one ? intern_format(texts, "rank %zu", waiters->culprit) : "different ranks";
    struct delays delays = waiters->delays;
    const char *reason = is_one ? reason_for(report, waiters) : "";
    if (reason[0])
        return intern_format(texts, "%s%s", who, reason);
    if (!delays.count && !run_timeline(run)->length)
        return intern_format(texts, "%s; --timeline=yes tells what runs meanwhile", who);
    int64_t function = delays.count ? NO_ROW : timeline_function_behind_waits(run, mpi_function);
    const char *what = function == NO_ROW ? delays_label(report, delays)
                                          : intern_format(texts, "mostly %s", function_label(report, function));
    return what[0] ? intern_format(texts, "%s, which meanwhile run%s %s", who, is_one ? "s" : "", what) : who;
}

static void print_greatest_wait(struct report *report, uint64_t critical_path)
{
    struct run *run = report->run;
    size_t row_count = 0, count = 0;
    const struct wait_row *rows = run_rows(run, LEDGER_WAITS, &row_count);
    const size_t *order = run_ranking(run, run_totals(run, LEDGER_WAITS, COLUMN_WAITED), row_count, &count);
    if (!count)
        return;
    struct row_reader reader = wait_reader(run);
    struct waiters waiters = waiters_at(&reader, order[0]);
    free(reader.values);
    if ((double)waiters.longest >= LEAST_SHARE_OF_PATH * (double)critical_path)
        print_text(&report->terminal, STYLE_PLAIN, 2, "%s wait%s in %s for %s.", ranks_label(report, &waiters.ranks),
                   waiters.ranks.count == 1 ? "s" : "", call_label(report, &rows[order[0]]),
                   late_ranks_label(report, &waiters, rows[order[0]].function));
    free(waiters.ranks.items);
}

void print_efficiency(struct report *report)
{
    struct run *run = report->run;
    struct terminal *terminal = &report->terminal;
    struct efficiency efficiency = run_efficiency(run);
    if (!efficiency.critical_path || run->rank_count < 2 || run->chosen.count < run->rank_count)
        return;
    print_heading(terminal, "Efficiency on an ideal network: %.0f%%, with a critical path of %s instructions",
                  100 * efficiency.load_balance * efficiency.serialisation, abbreviated(efficiency.critical_path).text);
    print_text(
        terminal, STYLE_PLAIN, 2,
        "Load balance %.0f%% (how evenly the work is shared), serialisation %.0f%% (how little the ranks take turns)",
        100 * efficiency.load_balance, 100 * efficiency.serialisation);
    print_greatest_wait(report, efficiency.critical_path);
}

void print_waits(struct report *report)
{
    struct run *run = report->run;
    size_t row_count = 0, count = 0;
    const struct wait_row *rows = run_rows(run, LEDGER_WAITS, &row_count);
    const uint64_t *waited = run_totals(run, LEDGER_WAITS, COLUMN_WAITED);
    const size_t *order = run_ranking(run, waited, row_count, &count);
    if (!count)
        return;
    print_heading(&report->terminal,
                  "Waits by instructions, which leave out the network, memory stalls and other threads");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "Waited");
    table_column(&table, 2, "Longest");
    table_column(&table, 3, "Time");
    table_column(&table, 1, "For rank");
    table_column(&table, 1, "<Which ran");
    table_column(&table, 0, "<Call");
    // A slice starts at the row that is asked for, and the one from the first row mostly holds them all.
    struct row_reader reader = wait_reader(run);
    row_reader_get(&reader, 0, COLUMN_WAITED);
    for (size_t i = 0; i < rows_shown(report, count); i++) {
        struct waiters waiters = waiters_at(&reader, order[i]);
        table_number(&table, waited[order[i]]);
        table_number(&table, waiters.longest);
        table_cell(&table, "%.3fs", (double)run_totals(run, LEDGER_WAITS, COLUMN_WAITED_NS)[order[i]] / 1e9);
        table_cell(&table, "%s",
                   waiters.culprits_share > SHARE_OF_ONE_CULPRIT ? intern_format(&run->texts, "%zu", waiters.culprit)
                                                                 : "several");
        struct delays delays = waiters.delays;
        table_cell(&table, "%s", delays.count ? function_label(report, delays.items[0].function) : "");
        table_cell(&table, "%s < %s", run->functions[rows[order[i]].function].name, rows[order[i]].path);
        free(waiters.ranks.items);
    }
    free(reader.values);
    table_print(&table);
    print_rows_left_out(report, count);
}

void print_critical_path(struct report *report)
{
    struct run *run = report->run;
    const struct timeline *timeline = run_timeline(run);
    uint64_t *totals = run_allocate(run, timeline->cost_count, sizeof *totals); // at each function's first cost
    for (size_t i = 0, first = 0; i < timeline->cost_count; i++) {
        first = timeline->costs[i].function == timeline->costs[first].function ? first : i;
        totals[first] += run->is_chosen[timeline->costs[i].rank] ? timeline->costs[i].instructions : 0;
    }
    size_t count = 0;
    const size_t *order = run_ranking(run, totals, timeline->cost_count, &count);
    if (!count)
        return;
    print_heading(&report->terminal, "The critical path by function: only these can shorten the run");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 1, "Self Ir");
    table_column(&table, 0, "%%");
    table_column(&table, 2, "<On");
    table_column(&table, 0, "<Function");
    for (size_t i = 0; i < rows_shown(report, count); i++) {
        const struct path_cost *first = &timeline->costs[order[i]];
        number_list ranks = {0};
        for (const struct path_cost *cost = first;
             cost < timeline->costs + timeline->cost_count && cost->function == first->function; cost++)
            if (run->is_chosen[cost->rank])
                *VECTOR_PUSH(&ranks) = cost->rank;
        table_number(&table, totals[order[i]]);
        table_share(&table, (double)totals[order[i]], (double)timeline->length);
        table_cell(&table, "%s", ranks_label(report, &ranks));
        table_cell(&table, "%s", first->function == NO_ROW ? OTHER_FUNCTIONS : function_label(report, first->function));
        free(ranks.items);
    }
    table_print(&table);
    print_rows_left_out(report, count);
}
