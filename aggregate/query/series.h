// Reads a ledger whose rows are numbered as one array for each chosen rank.
#pragma once

#include "aggregate/query/run.h"
#include "common/formats/record.h"

struct series_item {
    int64_t function;
    uint64_t values[MAX_FIXED_COLUMNS];
};

struct series {
    const struct series_item *items; // by number; the last has a value that is not 0
    size_t count;
};

// By rank. Of the slices, it has the rows with no function.
const struct series *run_series(struct run *run, enum ledger_id id);
