// What the sections of a report share, and its legend.
#include "aggregate/report/report.h"

enum { DEFAULT_TOP = 20, MAX_RANK_RUNS = 24 };

struct report report_open(struct run *run, FILE *stream)
{
    return (struct report){.run = run, .terminal = terminal_open(stream), .top = DEFAULT_TOP};
}

void report_close(struct report *report)
{
    terminal_close(&report->terminal);
}

const char *function_label(struct report *report, size_t function)
{
    const struct function_row *row = &report->run->functions[function];
    const char *name = short_name(&report->terminal, row->name);
    const char *home = base_name(row->file[0] ? row->file : row->object);
    return !home[0] || after_prefix(name, home) || after_prefix(name, "MPI_")
               ? name
               : intern_format(&report->terminal.texts, "%s (%s)", name, home);
}

const char *ranks_label(struct report *report, const number_list *ranks)
{
    return rank_set_text(&report->terminal.texts, ranks, MAX_RANK_RUNS);
}

size_t rows_shown(const struct report *report, size_t count)
{
    return min_u64(count, report->top);
}

void print_rows_left_out(struct report *report, size_t count)
{
    if (count > report->top && !report->is_summary)
        print_text(&report->terminal, STYLE_FAINT, 2, "%s more; --top=0 shows all.",
                   with_commas(count - report->top).text);
}

void print_legend(struct report *report)
{
    static const struct {
        const char *term, *meaning;
        enum ledger_id needs;
        bool needs_ranks;
    } terms[] = {
        {"Self", "the cost of the function's own code, summed over the ranks", LEDGER_FUNCTIONS, false},
        {"Inclusive", "the same with all that it calls; a recursion counts once", LEDGER_FUNCTIONS, false},
        {"%", "the share of the whole run's cost", LEDGER_FUNCTIONS, false},
        {"Calls", "how often it was called, on all ranks together", LEDGER_FUNCTIONS, false},
        {"Min Mean Max", "on one rank; a rank that never ran the function counts 0", LEDGER_FUNCTIONS, true},
        {"On", "the rank that has the maximum; - if all are equal", LEDGER_FUNCTIONS, true},
        {"Imbalance", "the maximum over the mean; 1.00 is even", LEDGER_FUNCTIONS, true},
        {"Sent Received", "bytes of the program's data", LEDGER_MPI_CALLS, false},
        {"Time", "wall time inside the MPI call, waiting included, summed over the ranks", LEDGER_MPI_CALLS, false},
    };
    struct run *run = report->run;
    if (!run->event_count || !run->function_count)
        return;
    print_heading(&report->terminal, "Legend");
    for (size_t event = 0; event < run->event_count; event++)
        print_text(&report->terminal, STYLE_PLAIN, 2, "%-13s  %s", run->events[event],
                   event_meaning(run->events[event]));
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        if (run_row_count(run, terms[i].needs) && (!terms[i].needs_ranks || run->counted > 1))
            print_text(&report->terminal, STYLE_PLAIN, 2, "%-13s  %s", terms[i].term, terms[i].meaning);
}
