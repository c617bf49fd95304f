// Merging inputs into one HDF5 file. update.h decides where that file goes.
#pragma once

#include "aggregate/merge/changes.h"
#include "aggregate/merge/places.h"

enum rank_source {
    FROM_INPUTS,
    FROM_EARLIER, // the inputs are not read
    FROM_BOTH,    // the inputs, and any findings that only the earlier run has
};

struct merge_plan {
    const struct inputs *inputs;     // with their ranks assigned
    const input_row_list *rows;      // which describe them
    struct run *earlier;             // an earlier result of the same run, which lends names and excerpts; or NULL
    const enum rank_source *sources; // by rank; NULL if nothing else is to come from `earlier`
    bool show_progress;
};

// Overwrites the file at `path`. On failure it returns false with errno set.
bool merge_write(const struct merge_plan *plan, const char *path);
// The same for some of the ranks: see group_result.h.
bool merge_write_group(const struct merge_plan *plan, struct rank_span group, const char *path);

// The number of the first input of that rank or a later one.
size_t merge_first_input(const struct merge_plan *plan, long rank);
