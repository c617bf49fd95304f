// The patterns of --log-file and --xml-file: %p pid, %r world rank, %h host, %q{VAR}, %n file number, and %%.
#pragma once

#include "common/base.h"

struct log_fields {
    long pid, rank, file_number;
    const char *host;
};

// Returns NULL if the pattern is well formed, and otherwise what is wrong with it, which the caller frees.
char *log_pattern_check(const char *pattern);

// The rest take a well-formed pattern.

// Whether it has the field with that letter.
bool log_pattern_has(const char *pattern, char field);
// The caller frees the name. A variable that is not set gives its own name.
char *log_pattern_expand(const char *pattern, const struct log_fields *fields);
