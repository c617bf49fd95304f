// The JSON writer, and findings in JSON.
#include "aggregate/export/json.h"

#include <stdlib.h>

#include "common/formats/variable_line.h"

#include "aggregate/causes/causes.h"

static void begin_value(struct json *json, const char *key, bool on_new_line)
{
    if (json->needs_comma)
        fputs(on_new_line ? ",\n" : ", ", json->stream);
    json->needs_comma = true;
    if (key) {
        put_escaped(json->stream, key, ESCAPE_JSON);
        fputs(": ", json->stream);
    }
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_value(json, key, bracket == '{' && !key);
    fputc(bracket, json->stream);
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    fputc(bracket, json->stream);
    json->needs_comma = true;
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_value(json, key, false);
    put_escaped(json->stream, text, ESCAPE_JSON);
}

void json_count(struct json *json, const char *key, uint64_t number)
{
    begin_value(json, key, false);
    fprintf(json->stream, "%lu", number);
}

void json_integer(struct json *json, const char *key, int64_t number)
{
    begin_value(json, key, false);
    fprintf(json->stream, "%ld", number);
}

void json_real(struct json *json, const char *key, double number)
{
    begin_value(json, key, false);
    fprintf(json->stream, "%.6f", number);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key, false);
    fputs(value ? "true" : "false", json->stream);
}

void json_null(struct json *json, const char *key)
{
    begin_value(json, key, false);
    fputs("null", json->stream);
}

static void json_frame(struct json *json, const char *key, const struct frame_row *frame)
{
    json_open(json, key, '{');
    json_text(json, "function", frame->function);
    json_text(json, "file", base_name(frame->file));
    json_integer(json, "line", frame->line);
    json_text(json, "object", base_name(frame->object));
    json_count(json, "offset", frame->offset);
    json_bool(json, "inlined", frame->inlined);
    json_text(json, "path", frame->file);
    json_close(json, '}');
}

void json_stack(struct json *json, const char *key, const struct stack_view *stack)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < stack->count; i++)
        json_frame(json, NULL, &stack->frames[i]);
    json_close(json, ']');
}

void json_counts(struct json *json, const char *key, const uint64_t *numbers, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_count(json, NULL, numbers[i]);
    json_close(json, ']');
}

static void json_variable(struct json *json, const char *detail)
{
    size_t length = 0;
    const char *start = variable_in_detail(detail, &length);
    if (!start)
        return;
    char *name = xasprintf("%.*s", (int)length, start);
    json_text(json, "variable", name);
    free(name);
}

static void json_finding(struct json *json, const struct finding_view *finding)
{
    const struct finding_row *row = finding->row;
    json_open(json, NULL, '{');
    json_text(json, "kind", row->kind);
    json_text(json, "severity", row->severity);
    json_counts(json, "ranks", finding->ranks.items, finding->ranks.count);
    json_integer(json, "job", row->job);
    json_count(json, "count", finding->count);
    json_text(json, "headline", row->headline);
    json_text(json, "detail", row->detail);
    json_variable(json, row->detail);
    json_integer(json, "thread", row->thread);
    json_count(json, "leaked_bytes", finding->leaked_bytes);
    json_count(json, "leaked_blocks", finding->leaked_blocks);
    json_integer(json, "own_frame", row->own_frame);
    json_text(json, "excerpt", row->excerpt);
    json_integer(json, "excerpt_line", row->excerpt_line);
    json_stack(json, "stack", &finding->stack);
    json_open(json, "related", '[');
    for (size_t i = 0; i < finding->related_count; i++) {
        json_open(json, NULL, '{');
        json_text(json, "what", finding->related[i].what);
        if (finding->related[i].rank != NO_ROW)
            json_integer(json, "rank", finding->related[i].rank);
        json_stack(json, "stack", &finding->related[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void json_cause(struct json *json, const struct cause *cause)
{
    json_open(json, NULL, '{');
    json_count(json, "number", cause->number);
    json_text(json, "kind", cause->kind);
    json_text(json, "severity", cause->is_error ? "error" : "warning");
    json_counts(json, "ranks", cause->ranks.items, cause->ranks.count);
    json_count(json, "count", cause->count);
    json_bool(json, "known", cause->is_known);
    json_frame(json, "place", cause->place);
    json_text(json, "library", cause->library);
    json_counts(json, "findings", cause->findings, cause->finding_count);
    json_close(json, '}');
}

void json_findings(struct json *json, struct run *run)
{
    struct causes causes = run_causes(run);
    json_open(json, "findings", '[');
    for (size_t i = 0; i < causes.finding_count; i++)
        json_finding(json, &causes.findings[i]);
    json_close(json, ']');
    json_open(json, "causes", '[');
    for (size_t i = 0; i < causes.count; i++)
        json_cause(json, &causes.items[i]);
    json_close(json, ']');
}
