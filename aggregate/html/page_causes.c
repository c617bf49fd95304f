// Causes for the page. Frames and sets of ranks repeat, so each is written once and referred to by its number.
#include <stdlib.h>

#include "aggregate/causes/place.h"
#include "aggregate/html/page_data.h"
#include "aggregate/report/report.h"

// A cause always has its first call path.
enum { MOST_PATHS_OF_A_CAUSE = 20, MOST_PATHS = 3000 };

struct cause_writer {
    struct json *json;
    struct report report;
    struct causes causes;
    struct interner frames, rank_sets;
};

static void write_ranks(struct cause_writer *writer, const number_list *ranks)
{
    const char *text = rank_set_text(&writer->report.terminal.texts, ranks, SIZE_MAX);
    text += strcspn(text, "0123456789");
    json_count(writer->json, "ranks", intern(&writer->rank_sets, text, strlen(text)));
}

static void write_stack(struct cause_writer *writer, const struct stack_view *stack)
{
    json_count(writer->json, "place", place_in_stack(stack->frames, stack->count));
    json_open(writer->json, "stack", '[');
    for (size_t i = 0; i < stack->count; i++) {
        const char *label = frame_label(&writer->report, &stack->frames[i]);
        json_count(writer->json, NULL, intern(&writer->frames, label, strlen(label)));
    }
    json_close(writer->json, ']');
}

static void write_path(struct cause_writer *writer, const struct finding_view *finding)
{
    struct json *json = writer->json;
    json_open(json, NULL, '{');
    json_text(json, "headline", finding->row->headline);
    json_text(json, "detail", finding->row->detail);
    json_integer(json, "job", finding->row->job);
    json_count(json, "count", finding->count);
    json_count(json, "leakedBytes", finding->leaked_bytes);
    json_count(json, "leakedBlocks", finding->leaked_blocks);
    write_ranks(writer, &finding->ranks);
    write_stack(writer, &finding->stack);
    json_open(json, "related", '[');
    for (size_t i = 0; i < finding->related_count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "title", related_title(&writer->report.terminal.texts, &finding->related[i]));
        write_stack(writer, &finding->related[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

// Also clears them.
static void write_texts(struct json *json, const char *key, struct interner *texts)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < texts->entries.count; i++)
        json_text(json, NULL, interned_text(texts, i));
    json_close(json, ']');
    interner_clear(texts);
}

static void write_cause(struct cause_writer *writer, const struct cause *cause, size_t most_paths)
{
    struct json *json = writer->json;
    const struct finding_view *findings = writer->causes.findings;
    const struct finding_row *first = findings[cause->findings[0]].row;
    json_open(json, NULL, '{');
    json_count(json, "number", cause->number);
    json_text(json, "kind", cause->kind);
    json_text(json, "severity", cause->is_error ? "error" : "warning");
    json_bool(json, "isKnown", cause->is_known);
    json_text(json, "place", frame_label(&writer->report, cause->place));
    json_text(json, "library", cause->library);
    json_count(json, "count", cause->count);
    write_ranks(writer, &cause->ranks);
    json_text(json, "file", cause->place->file);
    json_text(json, "excerpt", cause->place->line ? first->excerpt : "");
    json_integer(json, "excerptLine", first->excerpt_line);
    json_integer(json, "markedLine", cause->place->line);
    struct interner kinds = {0};
    for (size_t i = 0; i < cause->finding_count; i++)
        intern_text(&kinds, findings[cause->findings[i]].row->kind);
    write_texts(json, "kinds", &kinds);
    json_count(json, "pathCount", cause->finding_count);
    json_open(json, "paths", '[');
    for (size_t i = 0; i < min_u64(cause->finding_count, most_paths); i++)
        write_path(writer, &findings[cause->findings[i]]);
    json_close(json, ']');
    json_close(json, '}');
}

void write_page_causes(struct json *json, struct run *run)
{
    struct text unused;
    struct cause_writer writer = {
        .json = json, .report = report_open(run, text_open(&unused)), .causes = run_causes(run)};
    writer.report.terminal.folds_names = true;
    size_t most_paths = min_u64(MOST_PATHS_OF_A_CAUSE, 1 + MOST_PATHS / max_u64(writer.causes.count, 1));
    json_open(json, "causes", '[');
    for (size_t i = 0; i < writer.causes.count; i++)
        write_cause(&writer, &writer.causes.items[i], most_paths);
    json_close(json, ']');
    write_texts(json, "frames", &writer.frames);
    write_texts(json, "rankSets", &writer.rank_sets);
    report_close(&writer.report);
    free(text_close(&unused));
}
