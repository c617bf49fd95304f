// The line of a finding's detail that names a variable, such as "Variable 'flux': flux(65) of 64".
#pragma once

#include <string.h>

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
