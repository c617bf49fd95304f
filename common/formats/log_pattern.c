// Checks and expands the patterns that name logs.
#include "common/formats/log_pattern.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

// `field` points at a percent sign. Returns the place after the field, or NULL if it is malformed.
static const char *field_end(const char *field)
{
    if (field[1] != 'q')
        return field[1] && strchr("prhn%", field[1]) ? field + 2 : NULL;
    const char *close = field[2] == '{' ? strchr(field, '}') : NULL;
    return close && close > field + 3 ? close + 1 : NULL;
}

char *log_pattern_check(const char *pattern)
{
    if (!*pattern)
        return xstrdup("the file name is empty");
    for (const char *field = pattern; (field = strchr(field, '%')); field = field_end(field))
        if (!field_end(field))
            return xasprintf("'%s' starts with no field: use %%p, %%r, %%h, %%q{VAR}, %%n or %%%%", field);
    return NULL;
}

bool log_pattern_has(const char *pattern, char field)
{
    for (const char *next = pattern; (next = strchr(next, '%')); next = field_end(next))
        if (next[1] == field)
            return true;
    return false;
}

static void print_field(FILE *stream, const char *field, const struct log_fields *fields)
{
    switch (field[1]) {
    case 'p':
        fprintf(stream, "%ld", fields->pid);
        break;
    case 'r':
        fprintf(stream, "%ld", fields->rank);
        break;
    case 'n':
        fprintf(stream, "%ld", fields->file_number);
        break;
    case 'h':
        fputs(fields->host, stream);
        break;
    case 'q': {
        char *name = xasprintf("%.*s", (int)strcspn(field + 3, "}"), field + 3);
        const char *value = getenv(name);
        fputs(value ? value : name, stream);
        free(name);
        break;
    }
    default:
        fputc('%', stream);
    }
}

char *log_pattern_expand(const char *pattern, const struct log_fields *fields)
{
    struct text name;
    text_open(&name);
    while (*pattern) {
        if (*pattern == '%') {
            print_field(name.stream, pattern, fields);
            pattern = field_end(pattern);
        } else {
            fputc(*pattern++, name.stream);
        }
    }
    return text_close(&name);
}
