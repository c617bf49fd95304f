// What the sections of a report share, its legend, and the summary after a job.
#include "aggregate/report/report.h"

#include <stdlib.h>
#include <unistd.h>

#include "aggregate/aggregate.h"

enum { DEFAULT_TOP = 20, SUMMARY_TOP = 10, MAX_RANK_RUNS = 24 };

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

const char *frame_label(struct report *report, const struct frame_row *frame)
{
    struct interner *texts = &report->terminal.texts;
    const char *name = short_name(&report->terminal, frame->function);
    const char *object = base_name(frame->object);
    if (frame->line)
        return intern_format(texts, "%s (%s:%ld)%s", name, base_name(frame->file), frame->line,
                             frame->inlined ? ", inlined" : "");
    if (!object[0] || after_prefix(name, intern_format(texts, "%s+0x", object)))
        return name;
    return intern_format(texts, "%s (in %s+0x%lx)", name, object, frame->offset);
}

const char *ranks_label(struct report *report, const number_list *ranks)
{
    return rank_set_text(&report->terminal.texts, ranks, MAX_RANK_RUNS);
}

void print_stack(struct report *report, const struct stack_view *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        print_text(&report->terminal, STYLE_PLAIN, 4, "%s %s", i ? "by" : "at", frame_label(report, &stack->frames[i]));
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
        {"On", "the rank that has the maximum", LEDGER_FUNCTIONS, true},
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

// These lines are never wrapped, so that the paths can be copied.
static void print_verdict(struct report *report, const struct run_outcome *outcome, const char *directory)
{
    FILE *stream = report->terminal.stream;
    fputs(report->terminal.has_output ? "\nmpigrind: " : "mpigrind: ", stream);
    if (outcome->errors || outcome->warnings)
        fprintf(stream, "%zu error%s and %zu warning%s", outcome->errors, plural(outcome->errors), outcome->warnings,
                plural(outcome->warnings));
    else if (equal(report->run->tool, "memcheck"))
        fputs("no findings", stream);
    else
        fputs("memory was not checked", stream);
    fprintf(stream, " on %zu rank%s", outcome->ranks, plural(outcome->ranks));
    if (outcome->incomplete_ranks)
        fprintf(stream, ", %zu of them incomplete", outcome->incomplete_ranks);
    fputs("\nmpigrind: results are in ", stream);
    put_escaped(stream, report->run->path, ESCAPE_LINE);
    fputs("\nmpigrind: for more, run: mpigrind report ", stream);
    const char *quote = strpbrk(directory, " *?[]()$&;|<>\"\\") ? "'" : "";
    put_escaped(stream, intern_format(&report->terminal.texts, "%s%s%s", quote, directory, quote), ESCAPE_LINE);
    fputc('\n', stream);
}

bool aggregate_print_summary(const char *directory, FILE *stream, bool quiet, struct run_outcome *outcome, char **error)
{
    struct run run;
    char *path = xasprintf("%s%s" RUN_FILE_NAME, directory, ends_with(directory, "/") ? "" : "/");
    bool is_open = access(path, F_OK) ? run_open_or_merge(&run, directory, error) : run_open(&run, path, error);
    free(path);
    if (!is_open)
        return false;
    *outcome = run_outcome(&run);
    // Gathered first, because stderr would take a write for every character.
    struct text_buffer buffer;
    struct report report = report_open(&run, stream);
    report.terminal.stream = text_buffer_open(&buffer);
    report.is_summary = true;
    report.top = SUMMARY_TOP;
    if (!quiet)
        print_endings(&report);
    print_findings(&report);
    if (!quiet) {
        print_notes(&report);
        print_functions(&report);
        print_events(&report);
        print_traffic(&report);
        print_verdict(&report, outcome, directory);
    }
    report_close(&report);
    fputs(text_buffer_close(&buffer), stream);
    fflush(stream);
    free(buffer.text);
    return run_close(&run, error);
}
