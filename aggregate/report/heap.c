// The heap's peak, the stacks that make it, and the sites of short-lived blocks.
#include "aggregate/query/heap.h"
#include "aggregate/report/report.h"

// Fewer short-lived blocks than this cost no time that anyone would notice.
enum { FEWEST_SHORT_LIVED = 1000 };

static const char *peak_label(struct run *run, size_t rank)
{
    uint64_t least = run->ranks[rank].heap_peak;
    for (size_t i = 0; i < run->chosen.count; i++)
        if (run->ranks[run->chosen.items[i]].has_counts)
            least = min_u64(least, run->ranks[run->chosen.items[i]].heap_peak);
    const char *peak = intern_format(&run->texts, "%sB", abbreviated((double)run->ranks[rank].heap_peak).text);
    if (run->chosen.count == 1)
        return peak;
    return intern_format(&run->texts, "%s on rank %zu, and at least %sB on each", peak, rank,
                         abbreviated((double)least).text);
}

void print_heap_briefly(struct report *report)
{
    struct run *run = report->run;
    size_t rank = run_rank_with_greatest_heap(run), count = 0;
    const struct heap_site_row *sites = run_rows(run, LEDGER_HEAP_SITES, &count);
    const size_t *order = run_ranking(run, run_heap_at_peak(run, LEDGER_HEAP_SITES, rank), count, &count);
    if (count)
        print_line(&report->terminal, STYLE_PLAIN, "Heap: a peak of %s; most from %s", peak_label(run, rank),
                   short_name(&report->terminal, sites[order[0]].name));
}

static void print_peak(struct report *report)
{
    struct run *run = report->run;
    size_t rank = run_rank_with_greatest_heap(run), count = 0;
    const struct heap_stack_row *stacks = run_rows(run, LEDGER_HEAP_STACKS, &count);
    const uint64_t *at_peak = run_heap_at_peak(run, LEDGER_HEAP_STACKS, rank);
    const size_t *order = run_ranking(run, at_peak, count, &count);
    if (!count)
        return;
    print_heading(&report->terminal, "The heap's peak, without MPI's blocks: %s", peak_label(run, rank));
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "Bytes");
    table_column(&table, 1, "%%");
    table_column(&table, 2, "<Site");
    table_column(&table, 0, "<Allocated by");
    for (size_t i = 0; i < rows_shown(report, count); i++) {
        table_number(&table, at_peak[order[i]]);
        table_share(&table, (double)at_peak[order[i]], (double)run->ranks[rank].heap_peak);
        table_cell(&table, "%s", short_name(&report->terminal, stacks[order[i]].site));
        table_cell(&table, "%s", stacks[order[i]].path);
    }
    table_print(&table);
    print_rows_left_out(report, count);
}

static void print_churn(struct report *report)
{
    struct run *run = report->run;
    size_t count = 0;
    const struct heap_site_row *sites = run_rows(run, LEDGER_HEAP_SITES, &count);
    const uint64_t *short_lived = run_totals(run, LEDGER_HEAP_SITES, COLUMN_SHORT_LIVED);
    const size_t *order = run_ranking(run, short_lived, count, &count);
    while (count && short_lived[order[count - 1]] < FEWEST_SHORT_LIVED)
        count--;
    if (!count)
        return;
    print_heading(&report->terminal, "Short-lived blocks, over all ranks");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "Short-lived");
    table_column(&table, 2, "Blocks");
    table_column(&table, 1, "Bytes");
    table_column(&table, 0, "<Site");
    for (size_t i = 0; i < rows_shown(report, count); i++) {
        const struct heap_site_row *site = &sites[order[i]];
        table_number(&table, short_lived[order[i]]);
        table_number(&table, run_totals(run, LEDGER_HEAP_SITES, COLUMN_TOTAL_BLOCKS)[order[i]]);
        table_number(&table, run_totals(run, LEDGER_HEAP_SITES, COLUMN_TOTAL_BYTES)[order[i]]);
        table_cell(&table, "%s%s%s", short_name(&report->terminal, site->name), site->line ? " in " : "",
                   site->line ? short_name(&report->terminal, site->function) : "");
    }
    table_print(&table);
    print_rows_left_out(report, count);
}

void print_heap(struct report *report)
{
    print_peak(report);
    print_churn(report);
}
