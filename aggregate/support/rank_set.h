// Sets of ranks, for a run whose ranks are known.
#pragma once

#include "aggregate/support/interner.h"
#include "common/formats/rank_set.h"

// Sets chosen[r] for each rank in the text. Fails on bad syntax, or a rank that is not below `rank_count`.
bool rank_set_parse(const char *text, bool *chosen, size_t rank_count, char **error);
// What rank_set_print() writes.
const char *rank_set_text(struct interner *texts, const number_list *ranks, size_t max_runs);
