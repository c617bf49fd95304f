// Merging results again: each holds some ranks of one job, as when hosts merge their own.
#pragma once

#include "aggregate/support/omissions.h"

// Replaces the file at `output`. It refuses parts of different jobs, and a rank that two of them have.
bool join_results(char *const *paths, size_t count, const char *output, struct omissions omitted, size_t *rank_count,
                  char **error);
