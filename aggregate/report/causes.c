// The table of causes, each cause with its call paths, and what a baseline knows.
#include "aggregate/causes/baseline.h"
#include "aggregate/query/losses.h"
#include "aggregate/report/report.h"

enum { RANK_RUNS_IN_TABLE = 3, PATHS_IN_SUMMARY = 2, GONE_IN_SUMMARY = 3 };

static void print_table(struct report *report, const struct cause *causes, size_t count)
{
    bool folded_names = report->terminal.folds_names;
    report->terminal.folds_names = true;
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "#");
    table_column(&table, 1, "<Severity");
    table_column(&table, 0, "<Kind");
    table_column(&table, 2, "<Ranks");
    table_column(&table, 3, "Count");
    table_column(&table, 4, "<Library");
    table_column(&table, 0, "<Place");
    for (const struct cause *cause = causes; cause < causes + count; cause++) {
        table_cell(&table, "%zu", cause->number);
        table_cell(&table, "%s%s", cause->is_known ? "known " : "", cause->is_error ? "error" : "warning");
        table_cell(&table, "%s", cause->kind);
        const char *ranks = rank_set_text(&report->terminal.texts, &cause->ranks, RANK_RUNS_IN_TABLE);
        table_cell(&table, "%s", ranks + strcspn(ranks, "0123456789"));
        table_number(&table, cause->count);
        table_cell(&table, "%s", cause->library);
        table_cell(&table, "%s", frame_label(report, cause->place));
    }
    table_print(&table);
    report->terminal.folds_names = folded_names;
}

static void print_other_paths(struct report *report, const struct causes *causes, const struct cause *cause)
{
    struct terminal *terminal = &report->terminal;
    size_t others = cause->finding_count - 1;
    size_t shown = report->is_summary ? min_u64(others, PATHS_IN_SUMMARY) : rows_shown(report, others);
    if (others)
        print_text(terminal, STYLE_PLAIN, 2, "%zu more call path%s%s:", others, plural(others),
                   shown < others ? ", such as" : "");
    for (size_t i = 1; i <= shown; i++) {
        const struct finding_view *finding = &causes->findings[cause->findings[i]];
        print_line(terminal, STYLE_PLAIN, "    %s (%s%s, %s time%s)", path_label(report, &finding->stack),
                   ranks_label(report, &finding->ranks), job_suffix(report->run, finding->row->job),
                   with_commas(finding->count).text, plural(finding->count));
    }
}

void print_cause(struct report *report, const struct causes *causes, const struct cause *cause)
{
    struct terminal *terminal = &report->terminal;
    const struct finding_view *first = &causes->findings[cause->findings[0]];
    bool is_of_one_job = true;
    for (size_t i = 0; i < cause->finding_count; i++)
        is_of_one_job &= causes->findings[cause->findings[i]].row->job == first->row->job;
    terminal_gap(terminal);
    print_text(terminal, cause->is_error ? STYLE_ERROR : STYLE_WARNING, 0, "#%zu %s%s: %s on %s%s%s", cause->number,
               cause->is_known ? "known " : "", cause->is_error ? "error" : "warning", cause->kind,
               ranks_label(report, &cause->ranks),
               is_of_one_job ? job_suffix(report->run, first->row->job) : " of several jobs",
               amount_label(report, cause->count, cause->leaked_bytes, cause->leaked_blocks));
    if (!report->is_unfolded || cause->finding_count == 1) {
        print_finding(report, first, cause->ranks.count > 1);
        print_other_paths(report, causes, cause);
        return;
    }
    for (size_t i = 0; i < cause->finding_count; i++) {
        const struct finding_view *finding = &causes->findings[cause->findings[i]];
        print_heading(terminal, "Call path %zu of %zu: %s on %s%s%s", i + 1, cause->finding_count, finding->row->kind,
                      ranks_label(report, &finding->ranks), job_suffix(report->run, finding->row->job),
                      amount_label(report, finding->count, finding->leaked_bytes, finding->leaked_blocks));
        print_finding(report, finding, finding->ranks.count > 1);
    }
}

size_t count_new_causes(const struct causes *causes)
{
    size_t count = 0;
    while (count < causes->count && !causes->items[count].is_known)
        count++;
    return count;
}

void print_cause_table(struct report *report, const struct causes *causes, size_t most_rows)
{
    size_t known = causes->count - count_new_causes(causes);
    size_t shown = min_u64(causes->count, most_rows);
    print_heading(&report->terminal, "Findings: %s, from %s cause%s%s%s", with_commas(causes->finding_count).text,
                  with_commas(causes->count).text, plural(causes->count),
                  known ? intern_format(&report->terminal.texts, " (%zu known)", known) : "",
                  shown < causes->count ? intern_format(&report->terminal.texts, "; the first %zu:", shown) : "");
    print_table(report, causes->items, shown);
}

void print_gone_entries(struct report *report)
{
    const struct baseline *baseline = report->run->baseline;
    size_t count = 0;
    for (size_t i = 0; baseline && i < baseline->entries.count; i++)
        count += !baseline->entries.items[i].is_used;
    if (!count)
        return;
    size_t left = report->is_summary ? min_u64(count, GONE_IN_SUMMARY) : count;
    print_heading(&report->terminal, "%zu entr%s of %s no longer occur%s%s:", count, count == 1 ? "y" : "ies",
                  baseline->path, count == 1 ? "s" : "", left < count ? ", such as" : "");
    for (const struct baseline_entry *entry = baseline->entries.items; left; entry++) {
        if (!entry->is_used)
            print_line(&report->terminal, STYLE_PLAIN, "  %s", baseline_entry_text(&report->terminal.texts, entry));
        left -= !entry->is_used;
    }
}

void print_lack_of_findings(struct report *report)
{
    struct run *run = report->run;
    if (run_is_filtered(run))
        print_heading(&report->terminal, "Findings: none that fit the filter");
    else if (equal(run->tool, "memcheck"))
        print_heading(&report->terminal, "Findings: none%s", run_outcome(run).losses ? " in what was checked" : "");
}

void print_findings(struct report *report)
{
    struct causes causes = run_causes(report->run);
    if (causes.count)
        print_cause_table(report, &causes, SIZE_MAX);
    else
        print_lack_of_findings(report);
    size_t shown = report->is_unfolded ? causes.count : count_new_causes(&causes);
    for (size_t i = 0; i < shown; i++)
        print_cause(report, &causes, &causes.items[i]);
    if (causes.count && !report->is_unfolded) {
        terminal_gap(&report->terminal);
        print_text(&report->terminal, STYLE_FAINT, 0, "--cause=NUMBER shows every call path of one, with every frame.");
    }
    print_gone_entries(report);
}
