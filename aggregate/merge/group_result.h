// The result of a group of ranks, and how the root takes it in.
//
// It is a run.h5 whose ranks count from the group's first. It has the log of lookups.h in place of the arrays by
// function, which the root makes. Only the job or the command that wrote it reads it.
#pragma once

#include "aggregate/merge/places.h"
#include "common/run_directory/groups.h"

#define LOOKUPS_PATH "lookups"

enum group_outcome {
    GROUP_TAKEN,   // its ranks have ended in the merger, exactly as if their records had been read
    GROUP_REFUSED, // its records can be read instead
    GROUP_SPOILED, // the merge must start again without groups
};

// The merger's present rank is the group's first.
enum group_outcome group_result_take(struct merger *merger, struct places *places, struct rank_span group,
                                     const char *path);
