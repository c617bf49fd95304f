// Comparisons of strings.
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

// What follows the prefix, or NULL if the text does not start with it.
static inline const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static inline bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool has_suffix(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) && equal(text + strlen(text) - strlen(suffix), suffix);
}
