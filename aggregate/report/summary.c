// The summary after a job, and the verdict that ends it.
#include <stdlib.h>

#include "aggregate/query/losses.h"
#include "aggregate/report/report.h"

enum { SUMMARY_TOP = 10, LOSSES_IN_LAST_LINE = 3 };

// These lines are never wrapped, so that the paths can be copied.
static void put_line(struct report *report, const char *text)
{
    fputs("mpigrind: ", report->terminal.stream);
    put_escaped(report->terminal.stream, text, ESCAPE_LINE);
    fputc('\n', report->terminal.stream);
}

static size_t count_jobs(const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->job_count; i++)
        count += run->jobs[i].job && run->jobs[i].rank == 0;
    return count;
}

static const char *verdict(struct run *run, const struct run_outcome *outcome)
{
    struct interner *texts = &run->texts;
    const char *found = "no findings";
    if (outcome->errors || outcome->warnings)
        found = intern_format(texts, "%zu error%s and %zu warning%s", outcome->errors, plural(outcome->errors),
                              outcome->warnings, plural(outcome->warnings));
    else if (outcome->losses)
        found = "no verdict";
    else if (!equal(run->tool, "memcheck"))
        found = "memory was not checked";
    size_t jobs = count_jobs(run);
    return intern_format(
        texts, "%s on %s%zu rank%s%s%s", found,
        outcome->unchecked_ranks ? intern_format(texts, "%zu of ", outcome->ranks - outcome->unchecked_ranks) : "",
        outcome->ranks, plural(outcome->ranks), jobs > 1 ? intern_format(texts, " in %zu jobs", jobs) : "",
        outcome->incomplete_ranks ? intern_format(texts, ", %zu of them incomplete", outcome->incomplete_ranks) : "");
}

static void print_where_to_look(struct report *report, const char *directory)
{
    struct interner *texts = &report->terminal.texts;
    const char *quote = strpbrk(directory, " *?[]()$&;|<>\"\\") ? "'" : "";
    put_line(report, intern_format(texts, "results are in %s", report->run->path));
    put_line(report, intern_format(texts, "for more, run: mpigrind report %s%s%s", quote, directory, quote));
}

static void print_last_line_of_losses(struct report *report)
{
    struct interner *texts = &report->terminal.texts;
    size_t count = 0;
    const char **losses = run_losses(report->run, &count);
    const char *line = "not fully checked:";
    for (size_t i = 0; i < count && i < LOSSES_IN_LAST_LINE; i++)
        line = intern_format(texts, "%s%s %s", line, i ? ";" : "", losses[i]);
    if (count > LOSSES_IN_LAST_LINE)
        line = intern_format(texts, "%s; and %zu more", line, count - LOSSES_IN_LAST_LINE);
    if (count)
        put_line(report, line);
}

void print_summary(struct run *run, const char *directory, bool is_quiet, FILE *stream)
{
    struct run_outcome outcome = run_outcome(run);
    // Other ranks' lines may arrive at any time, so the summary is gathered and goes out in one write.
    struct text buffer;
    struct report report = report_open(run, stream);
    report.terminal.stream = text_open(&buffer);
    report.is_summary = true;
    report.top = SUMMARY_TOP;
    if (is_quiet) {
        print_findings(&report);
        print_checks_that_were_off(&report);
    } else {
        print_jobs(&report);
        print_endings(&report);
        print_findings(&report);
        print_notes(&report);
        print_functions(&report);
        print_events(&report);
        print_traffic(&report);
        if (report.terminal.has_output)
            fputc('\n', report.terminal.stream);
        put_line(&report, verdict(run, &outcome));
        if (!run->storage_failure)
            print_where_to_look(&report, directory);
    }
    print_last_line_of_losses(&report);
    report_close(&report);
    fputs(text_close(&buffer), stream);
    fflush(stream);
    free(buffer.bytes);
}
