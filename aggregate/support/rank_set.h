// Sets of ranks as people write them: 0,4-7.
#pragma once

#include "aggregate/support/interner.h"

typedef VECTOR(uint64_t) number_list;

// Sets chosen[r] for each rank in the text. Fails on bad syntax, or a rank that is not below `rank_count`.
bool rank_set_parse(const char *text, bool *chosen, size_t rank_count, char **error);
// "rank 3" or "ranks 0,4-7", from ranks in rising order. After `max_runs` runs it only says how many more there are.
const char *rank_set_text(struct interner *texts, const number_list *ranks, size_t max_runs);
