// Costs by source line for the page, with the text of those lines and their neighbours.
#include <stdlib.h>

#include "aggregate/html/page_data.h"
#include "aggregate/support/files.h"

enum { MOST_LINES = 10000, MARGIN = 2, LONGEST_LINE = 300 };

struct page_files {
    struct interner paths;
    VECTOR(number_list) lines; // that have a cost, by file
};

static void write_line(struct json *json, struct run *run, struct page_files *files, size_t row)
{
    const struct line_row *line = (const struct line_row *)run_rows(run, LEDGER_LINES, &(size_t){0}) + row;
    size_t file = intern(&files->paths, line->file, strlen(line->file));
    if (file == files->lines.count)
        *VECTOR_PUSH(&files->lines) = (number_list){0};
    *VECTOR_PUSH(&files->lines.items[file]) = line->line;
    uint64_t values[2 + MAX_EVENTS] = {file, line->line};
    for (size_t event = 0; event < run->event_count; event++)
        values[2 + event] = run_totals(run, LEDGER_LINES, event_column(LEDGER_LINES, event))[row];
    json_counts(json, NULL, values, 2 + run->event_count);
}

// A function has all its lines or none.
static void write_lines(struct json *json, struct run *run, const bool *is_listed, struct page_files *files)
{
    size_t row_count = 0, count = 0;
    const struct line_row *rows = run_rows(run, LEDGER_LINES, &row_count);
    number_list *by_function = run_allocate(run, run->function_count, sizeof *by_function);
    uint64_t *weights = run_allocate(run, run->function_count, sizeof *weights);
    for (size_t row = 0; run->event_count && row < row_count; row++) {
        int64_t function = rows[row].function;
        if (function == NO_ROW || !is_listed[function] || (uint64_t)rows[row].line > UINT32_MAX)
            continue;
        *VECTOR_PUSH(&by_function[function]) = row;
        weights[function] = run_totals(run, LEDGER_FUNCTIONS, self_column(0))[function] | 1;
    }
    const size_t *order = run_ranking(run, weights, run->function_count, &count);
    json_open(json, "lines", '{');
    for (size_t i = 0, written = 0; i < count; i++) {
        const number_list *lines = &by_function[order[i]];
        if (written < MOST_LINES) {
            json_open(json, intern_format(&run->texts, "%zu", order[i]), '[');
            for (size_t line = 0; line < lines->count; line++, written++)
                write_line(json, run, files, lines->items[line]);
            json_close(json, ']');
        }
        free(lines->items);
    }
    json_close(json, '}');
}

static void write_file(struct json *json, struct run *run, const char *path, const number_list *lines)
{
    struct source_file source = {0};
    uint64_t start_ns = run->ranks[run->chosen.items[0]].start_ns;
    const char *remark = "";
    if (run->omitted.source)
        remark = "the source was left out";
    else if (!source_file_find(&source, path, run->source_folder))
        remark = "not found; --source-dir says where to look";
    else if (start_ns && source.modified_ns > start_ns)
        remark = "newer than the run, so its lines may have moved";
    bool *is_shown = xcalloc(source.lines.count + 1, sizeof *is_shown);
    for (size_t i = 0; i < lines->count; i++)
        for (uint64_t near = max_u64(lines->items[i], MARGIN + 1) - MARGIN;
             near <= min_u64(lines->items[i] + MARGIN, source.lines.count); near++)
            is_shown[near] = true;
    json_open(json, NULL, '{');
    json_text(json, "path", path);
    json_text(json, "remark", remark);
    json_open(json, "text", '{');
    for (size_t line = 1; line <= source.lines.count; line++)
        if (is_shown[line])
            json_text(json, intern_format(&run->texts, "%zu", line),
                      intern_format(&run->texts, "%.*s", LONGEST_LINE, source.lines.items[line - 1]));
    json_close(json, '}');
    json_close(json, '}');
    free(is_shown);
    source_file_free(&source);
}

void write_page_sources(struct json *json, struct run *run, const bool *is_listed)
{
    struct page_files files = {0};
    json_count(json, "sourceMargin", MARGIN);
    write_lines(json, run, is_listed, &files);
    json_open(json, "files", '[');
    for (size_t file = 0; file < files.lines.count; file++) {
        write_file(json, run, interned_text(&files.paths, file), &files.lines.items[file]);
        free(files.lines.items[file].items);
    }
    json_close(json, ']');
    free(files.lines.items);
    interner_clear(&files.paths);
}
