// The heap's peak on one rank.
#pragma once

#include "aggregate/query/run.h"

// Among the chosen ranks; the lowest of equals.
size_t run_rank_with_greatest_heap(const struct run *run);
// What each row of LEDGER_HEAP_SITES or LEDGER_HEAP_STACKS held at that chosen rank's peak.
const uint64_t *run_heap_at_peak(struct run *run, enum ledger_id id, size_t rank);
