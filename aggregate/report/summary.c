// The summary after a job, and the verdict that ends it.
#include <stdlib.h>

#include "aggregate/causes/baseline.h"
#include "aggregate/query/losses.h"
#include "aggregate/report/report.h"

enum {
    SUMMARY_TOP = 10,
    LOSSES_IN_LAST_LINE = 3,
    SCREEN_LINES = 60,
    MOST_IN_FULL = 5,
    MOST_TABLE_ROWS = 20,
    FEWEST_TABLE_ROWS = 10
};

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
    else if (outcome->known)
        found = "nothing new";
    if (outcome->known)
        found = intern_format(texts, "%s, besides %zu known cause%s,", found, outcome->known, plural(outcome->known));
    size_t jobs = count_jobs(run);
    return intern_format(
        texts, "%s on %s%zu rank%s%s%s", found,
        outcome->unchecked_ranks ? intern_format(texts, "%zu of ", outcome->ranks - outcome->unchecked_ranks) : "",
        outcome->ranks, plural(outcome->ranks), jobs > 1 ? intern_format(texts, " in %zu jobs", jobs) : "",
        outcome->incomplete_ranks ? intern_format(texts, ", %zu of them incomplete", outcome->incomplete_ranks) : "");
}

// For a shell.
static const char *quoted(struct interner *texts, const char *word)
{
    if (!strpbrk(word, " *?[]()$&;|<>\"\\'`!#~{}"))
        return word;
    const char *text = "'";
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        text = intern_format(texts, "%s%.*s'\\''", text, (int)(quote - word), word);
    return intern_format(texts, "%s%s'", text, word);
}

static const char *report_command(struct report *report, const char *directory)
{
    struct interner *texts = &report->terminal.texts;
    const struct baseline *baseline = report->run->baseline;
    return intern_format(texts, "mpigrind report %s%s%s", quoted(texts, directory), baseline ? " --baseline=" : "",
                         baseline ? quoted(texts, baseline->path) : "");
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

// What the summary is to hold.
struct layout {
    const char *directory;
    bool is_quiet;
    struct causes causes;
    size_t table_rows, in_full;
};

static void print_first_causes(struct report *report, const struct layout *layout)
{
    const struct causes *causes = &layout->causes;
    if (layout->is_quiet ? !layout->in_full : !causes->count)
        return;
    print_cause_table(report, causes, layout->table_rows);
    for (size_t i = 0; i < layout->in_full; i++)
        print_cause(report, causes, &causes->items[i]);
    if (report->run->storage_failure)
        return;
    fputc('\n', report->terminal.stream);
    const struct cause *next = &causes->items[layout->in_full < causes->count ? layout->in_full : 0];
    put_line(report, intern_format(&report->terminal.texts, "to see any cause in full, run: %s --cause=%zu",
                                   report_command(report, layout->directory), next->number));
}

static void print_profile(struct report *report)
{
    bool is_memory_check = equal(report->run->tool, "memcheck");
    print_efficiency(report);
    print_elapsed_time(report);
    if (!is_memory_check) {
        print_critical_path(report);
        print_heap(report);
        print_functions(report);
    }
    print_events(report);
    if (is_memory_check) {
        terminal_gap(&report->terminal);
        print_heap_briefly(report);
        print_functions_briefly(report);
        print_traffic_briefly(report);
    } else {
        print_traffic(report);
    }
}

// The caller frees it. `stream` only gives the width and the colours.
static char *summary_text(struct run *run, const struct layout *layout, FILE *stream)
{
    struct text buffer;
    struct report report = report_open(run, stream);
    report.terminal.stream = text_open(&buffer);
    report.terminal.folds_names = true;
    report.is_summary = true;
    report.top = SUMMARY_TOP;
    if (layout->is_quiet) {
        print_first_causes(&report, layout);
        print_checks_that_were_off(&report);
    } else {
        print_jobs(&report);
        print_endings(&report);
        print_first_causes(&report, layout);
        print_gone_entries(&report);
        print_notes(&report);
        print_profile(&report);
        if (report.terminal.has_output)
            fputc('\n', report.terminal.stream);
        struct run_outcome outcome = run_outcome(run);
        put_line(&report, verdict(run, &outcome));
        if (!run->storage_failure) {
            put_line(&report, intern_format(&run->texts, "results are in %s", run->path));
            put_line(&report,
                     intern_format(&run->texts, "for more, run: %s", report_command(&report, layout->directory)));
        }
    }
    print_last_line_of_losses(&report);
    report_close(&report);
    return text_close(&buffer);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

// The first cause always shows in full, and the table keeps some rows. Returns false if no more can go.
static bool shorten(struct layout *layout)
{
    if (layout->in_full > 2 || (layout->in_full > 1 && layout->table_rows <= FEWEST_TABLE_ROWS))
        layout->in_full--;
    else if (layout->table_rows > FEWEST_TABLE_ROWS / 2)
        layout->table_rows -= FEWEST_TABLE_ROWS / 2;
    else
        return false;
    return true;
}

void print_summary(struct run *run, const char *directory, bool is_quiet, FILE *stream)
{
    struct layout layout = {directory, is_quiet, run_causes(run), MOST_TABLE_ROWS, 0};
    layout.in_full = min_u64(count_new_causes(&layout.causes), MOST_IN_FULL);
    char *text = summary_text(run, &layout, stream);
    while (count_lines(text) > SCREEN_LINES && shorten(&layout)) {
        free(text);
        text = summary_text(run, &layout, stream);
    }
    // Other ranks' lines may arrive at any time, so it goes out in one write.
    fputs(text, stream);
    fflush(stream);
    free(text);
}
