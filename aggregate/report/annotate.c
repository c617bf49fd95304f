// Source files with the cost of each line beside it.
#include <fnmatch.h>
#include <stdlib.h>

#include "aggregate/report/report.h"
#include "aggregate/support/files.h"

enum { MARGIN_LINES = 3 };

struct annotated_line {
    int64_t line;
    uint64_t cost;
};

struct annotated_file {
    const char *path;
    VECTOR(struct annotated_line) lines; // a line may come once for each function that it is inlined into
};

static int compare_lines(const void *left, const void *right)
{
    int64_t a = ((const struct annotated_line *)left)->line;
    int64_t b = ((const struct annotated_line *)right)->line;
    return (a > b) - (a < b);
}

static void combine_lines(struct annotated_file *file)
{
    struct annotated_line *lines = file->lines.items;
    qsort(lines, file->lines.count, sizeof *lines, compare_lines);
    size_t kept = 0;
    for (size_t i = 0; i < file->lines.count; i++) {
        if (kept && lines[kept - 1].line == lines[i].line)
            lines[kept - 1].cost += lines[i].cost;
        else
            lines[kept++] = lines[i];
    }
    file->lines.count = kept;
}

static void add_line(struct table *table, const struct source_file *source, int64_t line, uint64_t cost, uint64_t total)
{
    table_cell(table, "%s", cost ? with_commas(cost).text : "");
    table_cell(table, "%s", cost ? percentage(cost, total).text : "");
    table_cell(table, "%ld", line);
    table_cell(table, "%s", line > 0 && (size_t)line <= source->lines.count ? source->lines.items[line - 1] : "");
}

static void add_lines(struct table *table, const struct annotated_file *file, const struct source_file *source,
                      uint64_t total)
{
    const struct annotated_line *lines = file->lines.items;
    int64_t next = 1;
    for (size_t i = 0; i < file->lines.count; i++) {
        int64_t last = source->lines.count;
        if (lines[i].line - MARGIN_LINES > next && i && source->text)
            for (int cell = 0; cell < 4; cell++)
                table_cell(table, cell == 2 ? "..." : " ");
        next = lines[i].line - MARGIN_LINES > next ? lines[i].line - MARGIN_LINES : next;
        for (; next < lines[i].line && next <= last; next++)
            add_line(table, source, next, 0, total);
        add_line(table, source, lines[i].line, lines[i].cost, total);
        if (i + 1 < file->lines.count && lines[i + 1].line <= last)
            last = lines[i + 1].line - 1;
        for (next = lines[i].line + 1; next <= lines[i].line + MARGIN_LINES && next <= last; next++)
            add_line(table, source, next, 0, total);
    }
}

static void print_file(struct report *report, struct annotated_file *file, uint64_t cost, const char *folder)
{
    struct run *run = report->run;
    uint64_t total = run_event_total(run, report->event);
    combine_lines(file);
    print_heading(&report->terminal, "%s: %s %s, %s of all", file->path, with_commas(cost).text, event_name(report),
                  percentage(cost, total).text);
    struct source_file source;
    uint64_t start_ns = run->ranks[run->chosen.items[0]].start_ns;
    if (!source_file_find(&source, file->path, folder))
        print_text(&report->terminal, STYLE_PLAIN, 2, "The source was not found; --source-dir says where to look.");
    else if (start_ns && source.modified_ns > start_ns)
        print_text(&report->terminal, STYLE_WARNING, 2,
                   "The source is newer than the run, so its lines may have moved.");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "%s", event_name(report));
    table_column(&table, 1, "%%");
    table_column(&table, 0, "Line");
    table_column(&table, 0, "<Source");
    add_lines(&table, file, &source, total);
    table_print(&table);
    source_file_free(&source);
}

static bool file_matches(struct report *report, const char *pattern, const char *path)
{
    return equal(pattern, path) || fnmatch(pattern, path, 0) == 0 ||
           fnmatch(intern_format(&report->terminal.texts, "*/%s", pattern), path, 0) == 0;
}

bool print_annotated_sources(struct report *report, const char *pattern, const char *source_folder, double threshold)
{
    struct run *run = report->run;
    size_t row_count = 0;
    const struct line_row *rows = run_rows(run, LEDGER_LINES, &row_count);
    const uint64_t *costs = run_totals(run, LEDGER_LINES, event_column(LEDGER_LINES, report->event));
    struct annotated_file *files = run_allocate(run, row_count, sizeof *files);
    uint64_t *file_costs = run_allocate(run, row_count, sizeof *file_costs);
    struct interner paths = {0};
    for (size_t i = 0; i < row_count; i++) {
        if (!costs[i] || (uint64_t)rows[i].line > UINT32_MAX ||
            (pattern && !file_matches(report, pattern, rows[i].file)))
            continue;
        size_t file = intern(&paths, rows[i].file, strlen(rows[i].file));
        files[file].path = rows[i].file;
        *VECTOR_PUSH(&files[file].lines) = (struct annotated_line){rows[i].line, costs[i]};
        file_costs[file] += costs[i];
    }
    size_t count = 0;
    const size_t *order = run_ranking(run, file_costs, paths.entries.count, &count);
    double smallest = pattern ? 0 : threshold * run_event_total(run, report->event);
    size_t shown = 0;
    for (size_t i = 0; i < rows_shown(report, count) && (!i || file_costs[order[i]] >= smallest); i++) {
        // Unless they are asked for, files that are not here, such as libc's, would only be lists of numbers.
        struct source_file source = {0};
        if (pattern || source_file_find(&source, files[order[i]].path, source_folder)) {
            print_file(report, &files[order[i]], file_costs[order[i]], source_folder);
            shown++;
        }
        source_file_free(&source);
    }
    if (count && !shown)
        print_file(report, &files[order[0]], file_costs[order[0]], source_folder);
    for (size_t file = 0; file < paths.entries.count; file++)
        free(files[file].lines.items);
    interner_clear(&paths);
    return count > 0;
}
