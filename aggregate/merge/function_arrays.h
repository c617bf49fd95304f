// Writes /calls, /self, /inclusive and /summary from the functions' ledger, a few ranks at a time. Empty when zeroed.
#pragma once

#include "aggregate/merge/ledger.h"
#include "aggregate/support/rank_set.h"

struct function_arrays {
    size_t ranks_written, ranks_with_counts;
    uint64_t first_rank_with_counts;
    // By column and function. `ranks_seen` counts those on which the function has an entry.
    number_list min[MAX_COLUMNS], max[MAX_COLUMNS], max_rank[MAX_COLUMNS], ranks_seen[MAX_COLUMNS];
};

// Call it after ledger_end_rank(), for every rank in order.
void function_arrays_end_rank(struct function_arrays *arrays, struct ledger *ledger, struct store *store,
                              bool has_counts, size_t rank_count);
void function_arrays_finish(struct function_arrays *arrays, struct ledger *ledger, struct store *store,
                            size_t function_count, const char *const *events);
void function_arrays_free(struct function_arrays *arrays);
