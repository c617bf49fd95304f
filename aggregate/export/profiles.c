// Profiles for other tools: folded stacks, Hatchet's literal JSON, and CSV.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/export/json.h"

// A semicolon would start another frame.
static const char *folded_name(struct run *run, const char *name)
{
    struct text buffer;
    put_escaped(text_open(&buffer), name, ESCAPE_LINE);
    for (char *semicolon = text_close(&buffer); (semicolon = strchr(semicolon, ';'));)
        *semicolon = ',';
    const char *kept = intern_text(&run->texts, buffer.bytes);
    free(buffer.bytes);
    return kept;
}

void write_folded(struct run *run, size_t event, FILE *stream)
{
    struct call_tree tree = run_call_tree(run, event);
    const uint64_t *self = run_totals(run, LEDGER_CONTEXTS, event_column(LEDGER_CONTEXTS, event));
    const char **path = run_allocate(run, tree.count, sizeof *path);
    size_t depth = 0;
    for (int64_t node = tree.first_root; node != NO_ROW; node = call_tree_next(&tree, node, true, &depth)) {
        path[depth] = folded_name(run, run->functions[tree.contexts[node].function].name);
        for (size_t i = 0; self[node] && i <= depth; i++)
            fprintf(stream, "%s%s", i ? ";" : "", path[i]);
        if (self[node])
            fprintf(stream, " %lu\n", self[node]);
    }
}

static void open_hatchet_node(struct json *json, struct run *run, const struct call_tree *tree, int64_t node,
                              const uint64_t *const *inclusive)
{
    const struct function_row *function = &run->functions[tree->contexts[node].function];
    json_open(json, NULL, '{');
    json_open(json, "frame", '{');
    json_text(json, "name", function->name);
    json_text(json, "type", "function");
    json_text(json, "file", function->file);
    json_integer(json, "line", function->line);
    json_close(json, '}');
    json_open(json, "metrics", '{');
    json_count(json, "calls", run_totals(run, LEDGER_CONTEXTS, COLUMN_CALLS)[node]);
    for (size_t event = 0; event < run->event_count; event++) {
        json_count(json, run->events[event],
                   run_totals(run, LEDGER_CONTEXTS, event_column(LEDGER_CONTEXTS, event))[node]);
        json_count(json, intern_format(&run->texts, "%s (inc)", run->events[event]), inclusive[event][node]);
    }
    json_close(json, '}');
    json_open(json, "children", '[');
}

void write_hatchet(struct run *run, size_t event, FILE *stream)
{
    struct call_tree tree = run_call_tree(run, event);
    const uint64_t **inclusive = run_allocate(run, run->event_count, sizeof *inclusive);
    for (size_t i = 0; i < run->event_count; i++)
        inclusive[i] = run_context_inclusive(run, i);
    struct json json = {.stream = stream};
    json_open(&json, NULL, '[');
    size_t depth = 0;
    for (int64_t node = tree.first_root; node != NO_ROW;) {
        open_hatchet_node(&json, run, &tree, node, inclusive);
        size_t open_nodes = depth + 1;
        node = call_tree_next(&tree, node, true, &depth);
        for (; open_nodes > depth; open_nodes--) {
            json_close(&json, ']');
            json_close(&json, '}');
        }
    }
    json_close(&json, ']');
    fputc('\n', stream);
}

static void put_csv_text(FILE *stream, const char *text)
{
    fputc(',', stream);
    put_escaped(stream, text, ESCAPE_CSV);
}

static void put_csv_row(struct row_reader *reader, size_t function, size_t position, FILE *stream)
{
    const struct function_row *row = &reader->run->functions[function];
    bool has_run = false;
    for (size_t column = 0; column < reader->columns; column++)
        has_run |= row_reader_get(reader, function, column)[position] != 0;
    if (!has_run)
        return;
    fprintf(stream, "%zu", function);
    put_csv_text(stream, row->name);
    put_csv_text(stream, row->file);
    fprintf(stream, ",%ld", row->line);
    put_csv_text(stream, row->object);
    fprintf(stream, ",%lu", reader->run->chosen.items[position]);
    for (size_t column = 0; column < reader->columns; column++)
        fprintf(stream, ",%lu", row_reader_get(reader, function, column)[position]);
    fputc('\n', stream);
}

void write_csv(struct run *run, size_t event, FILE *stream)
{
    fputs("id,function,file,line,object,rank,calls", stream);
    for (event = 0; event < run->event_count; event++) {
        put_csv_text(stream, intern_format(&run->texts, "self_%s", run->events[event]));
        put_csv_text(stream, intern_format(&run->texts, "inclusive_%s", run->events[event]));
    }
    fputc('\n', stream);
    struct row_reader reader = {.run = run, .id = LEDGER_FUNCTIONS, .columns = self_column(run->event_count)};
    for (size_t function = 0; function < run->function_count; function++)
        for (size_t position = 0; position < run->chosen.count; position++)
            put_csv_row(&reader, function, position, stream);
    free(reader.values);
}
