// One finding, with its stacks and the source line to look at.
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
    const char *previous = "";
    size_t shown = rows_shown(report, finding->ranks.count);
    for (size_t i = 0; i < run->property_count && next < shown; i++) {
        const struct property_row *row = &run->properties[i];
        if (equal(row->key, PROPERTY_BLOCKED) && (uint64_t)row->rank == finding->ranks.items[next]) {
            if (!equal(row->value, previous))
                print_text(&report->terminal, STYLE_PLAIN, 2, "%s", row->value);
            previous = row->value;
            next++;
        }
    }
    print_rows_left_out(report, finding->ranks.count);
}

const char *related_title(struct interner *texts, const struct stack_view *stack)
{
    static const char *const titles[RELATED_ROLE_COUNT] = {
        "The block was allocated",   "The block was freed",       "The value comes from",    "The operation was posted",
        "The descriptor was opened", "The descriptor was closed", "The other call was made", "The value was sent"};
    const char *title = stack->what;
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (equal(stack->what, related_role_name(role)))
            title = titles[role];
    return stack->rank == NO_ROW ? title : intern_format(texts, "%s (rank %ld)", title, stack->rank);
}

const char *amount_label(struct report *report, uint64_t count, uint64_t leaked_bytes, uint64_t leaked_blocks)
{
    struct interner *texts = &report->terminal.texts;
    if (leaked_blocks)
        return intern_format(texts, ", %s byte%s in %s block%s in all", with_commas(leaked_bytes).text,
                             plural(leaked_bytes), with_commas(leaked_blocks).text, plural(leaked_blocks));
    return count > 1 ? intern_format(texts, ", %s times in all", with_commas(count).text) : "";
}

void print_finding(struct report *report, const struct finding_view *finding, bool names_rank)
{
    struct terminal *terminal = &report->terminal;
    const struct finding_row *row = finding->row;
    names_rank |= finding->ranks.items[0] != (uint64_t)row->rank;
    const char *source = names_rank ? intern_format(&terminal->texts, " (on rank %ld)", row->rank) : "";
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
    for (size_t i = 0; i < finding->related_count; i++) {
        print_text(terminal, STYLE_PLAIN, 2, "%s:", related_title(&terminal->texts, &finding->related[i]));
        print_stack(report, &finding->related[i]);
    }
}
