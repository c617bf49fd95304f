// Sets of ranks as people write them: 0,4-7.
#pragma once

#include <stdio.h>

#include "common/base.h"

typedef VECTOR(uint64_t) number_list;

struct rank_range {
    long first, last;
};

bool rank_set_is_valid(const char *set);
// Reads the next range of a valid set, and moves *set past it. Returns false at the end.
bool rank_set_next(const char **set, struct rank_range *range);
// The set must be valid.
bool rank_set_contains(const char *set, long rank);

// "rank 3" or "ranks 0,4-7", from ranks in rising order. After `max_runs` runs it only says how many more there are.
void rank_set_print(FILE *stream, const number_list *ranks, size_t max_runs);
