// Ranks grouped by a text, in the order of first appearance. Empty when zeroed.
#pragma once

#include "aggregate/support/rank_set.h"

struct rank_group {
    const char *text; // that of its first rank
    number_list ranks;
};

struct rank_groups {
    struct interner keys;
    VECTOR(struct rank_group) groups;
};

// Ranks must come in rising order, and `text` must outlast the groups.
void join_group(struct rank_groups *groups, const char *key, const char *text, size_t rank);
void rank_groups_free(struct rank_groups *groups);
