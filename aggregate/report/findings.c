// Each finding once, with its ranks, its stacks and the source line to look at.
#include "aggregate/query/losses.h"
#include "aggregate/report/report.h"
#include "common/formats/finding_kind.h"

static void print_excerpt(struct report *report, const struct finding_view *finding)
{
    const struct finding_row *row = finding->row;
    if (row->own_frame == NO_ROW)
        return;
    int64_t marked = finding->stack.frames[row->own_frame].line;
    int64_t line = row->excerpt_line;
    for (const char *text = row->excerpt; *text; line++) {
        int length = (int)strcspn(text, "\n");
        if (line == marked || !report->is_summary)
            print_line(&report->terminal, line == marked ? STYLE_BOLD : STYLE_FAINT, "    %c %5ld | %.*s",
                       line == marked ? '>' : ' ', line, length, text);
        text += length + (text[length] == '\n');
    }
}

static void print_blocked_ranks(struct report *report, const struct finding_view *finding)
{
    const struct run *run = report->run;
    size_t next = 0;
    size_t shown = rows_shown(report, finding->ranks.count);
    for (size_t i = 0; i < run->property_count && next < shown; i++) {
        const struct property_row *row = &run->properties[i];
        if (equal(row->key, PROPERTY_BLOCKED) && (uint64_t)row->rank == finding->ranks.items[next]) {
            print_text(&report->terminal, STYLE_PLAIN, 2, "%s", row->value);
            next++;
        }
    }
    print_rows_left_out(report, finding->ranks.count);
}

static void print_related(struct report *report, const struct stack_view *stack)
{
    static const char *const titles[RELATED_ROLE_COUNT] = {
        "The block was allocated",   "The block was freed",       "The value comes from",    "The operation was posted",
        "The descriptor was opened", "The descriptor was closed", "The other call was made", "The value was sent"};
    const char *title = stack->what;
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (equal(stack->what, related_role_name(role)))
            title = titles[role];
    if (stack->rank == NO_ROW)
        print_text(&report->terminal, STYLE_PLAIN, 2, "%s:", title);
    else
        print_text(&report->terminal, STYLE_PLAIN, 2, "%s (rank %ld):", title, stack->rank);
    print_stack(report, stack);
}

void print_finding(struct report *report, const struct finding_view *finding)
{
    struct terminal *terminal = &report->terminal;
    const struct finding_row *row = finding->row;
    const char *amount = "";
    if (finding->leaked_blocks)
        amount = intern_format(&terminal->texts, ", %s byte%s in %s block%s in all",
                               with_commas(finding->leaked_bytes).text, plural(finding->leaked_bytes),
                               with_commas(finding->leaked_blocks).text, plural(finding->leaked_blocks));
    else if (finding->count > 1)
        amount = intern_format(&terminal->texts, ", %s times in all", with_commas(finding->count).text);
    terminal_gap(terminal);
    print_text(terminal, finding->is_error ? STYLE_ERROR : STYLE_WARNING, 0, "%s: %s on %s%s%s", row->severity,
               row->kind, ranks_label(report, &finding->ranks), job_suffix(report->run, row->job), amount);
    bool is_of_one_rank = finding->ranks.count == 1 && finding->ranks.items[0] == (uint64_t)row->rank;
    const char *source = is_of_one_rank ? "" : intern_format(&terminal->texts, " (on rank %ld)", row->rank);
    print_text(terminal, STYLE_BOLD, 2, "%s%s", row->headline, finding->leaked_blocks ? source : "");
    print_stack(report, &finding->stack);
    print_excerpt(report, finding);
    for (const char *line = row->detail; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        if (line == row->detail && equal(row->kind, finding_kind_name(FINDING_MPI_DEADLOCK)))
            print_blocked_ranks(report, finding);
        else
            print_text(terminal, STYLE_PLAIN, 2, "%.*s%s", length, line, line == row->detail ? source : "");
        line += length;
    }
    for (size_t i = 0; i < finding->related_count; i++)
        print_related(report, &finding->related[i]);
}

void print_findings(struct report *report)
{
    size_t count = 0;
    const struct finding_view *findings = run_findings(report->run, &count);
    size_t shown = report->is_summary ? rows_shown(report, count) : count;
    if (!report->is_summary && count)
        print_heading(&report->terminal, "Findings: %s", with_commas(count).text);
    else if (!report->is_summary && equal(report->run->tool, "memcheck"))
        print_heading(&report->terminal, "Findings: none%s",
                      run_outcome(report->run).losses ? " in what was checked" : "");
    for (size_t i = 0; i < shown; i++)
        print_finding(report, &findings[i]);
    if (shown == count)
        return;
    print_heading(&report->terminal, "%zu more finding%s, in full in the report:", count - shown,
                  plural(count - shown));
    for (size_t i = shown; i < count && i < 5 * shown; i++) {
        const struct finding_view *finding = &findings[i];
        size_t frame = finding->row->own_frame == NO_ROW ? 0 : finding->row->own_frame;
        print_text(&report->terminal, STYLE_PLAIN, 2, "%s: %s on %s%s at %s", finding->row->severity,
                   finding->row->kind, ranks_label(report, &finding->ranks), job_suffix(report->run, finding->row->job),
                   finding->stack.count ? frame_label(report, &finding->stack.frames[frame]) : "an unknown place");
    }
}
