// Streaming JSON output: it puts in the commas and escapes the texts. `key` is NULL inside a list.
#pragma once

#include "aggregate/query/views.h"
#include "aggregate/support/text.h"

struct json {
    FILE *stream;
    bool needs_comma;
};

// `bracket` is '{' or '[' to open, and '}' or ']' to close.
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_text(struct json *json, const char *key, const char *text);
void json_count(struct json *json, const char *key, uint64_t number);
void json_counts(struct json *json, const char *key, const uint64_t *numbers, size_t count);
void json_integer(struct json *json, const char *key, int64_t number);
void json_real(struct json *json, const char *key, double number);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

// The lists "findings" and "causes".
void json_findings(struct json *json, struct run *run);
void json_stack(struct json *json, const char *key, const struct stack_view *stack);
