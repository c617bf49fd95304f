// The line of a finding's detail that names a variable, such as "Variable 'flux': flux(65) of 64".
#pragma once

#include <string.h>

#include "common/base.h"

#define VARIABLE_LINE_START "Variable '"
#define VARIABLE_NAME_END "': "

// The name within `detail`, which does not end in NUL; or NULL if it has no such line.
static inline const char *variable_in_detail(const char *detail, size_t *length)
{
    const char *line = strstr(detail, "\n" VARIABLE_LINE_START);
    const char *name = line ? line + strlen("\n" VARIABLE_LINE_START) : NULL;
    const char *end = name ? strstr(name, VARIABLE_NAME_END) : NULL;
    *length = end ? (size_t)(end - name) : 0;
    return end ? name : NULL;
}

// Of what comes before that line. Valgrind's formats have a block's stack follow its description at once.
static inline int length_before_variable(const char *detail)
{
    const char *line = strstr(detail, "\n" VARIABLE_LINE_START);
    return (int)(line ? (size_t)(line - detail) : strlen(detail));
}

// For the caller to free. NULL counts as empty.
static inline char *detail_without_variable(const char *detail)
{
    return xasprintf("%.*s", detail ? length_before_variable(detail) : 0, detail ? detail : "");
}
