// A cost for each 64-bit key, empty when zeroed. It takes no lock.
#pragma once

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "runtime/services/costs/events.h"

struct cost_table {
    struct map rows; // to uint64_t[events.count]
    struct arena arena;
};

// A new row is zero. Rows never move.
uint64_t *cost_table_row(struct cost_table *table, uint64_t key);
void cost_table_zero(struct cost_table *table);
