// Where the root of a merge gets the results of groups: from the job's own ranks (common/run_directory/groups.h), or
// else from workers that it forks for the machine's other cores.
#pragma once

#include "aggregate/merge/merge.h"

struct tree;

// NULL if the plan's ranks are to be merged one by one.
struct tree *tree_start(const struct merge_plan *plan);
// For the first rank of each group in turn: gives its ranks, and the path of its result or NULL. The path is valid
// until the next call.
const char *tree_await_group(struct tree *tree, long first, struct rank_span *group);
// How many of the results so far were left by the job's ranks.
size_t tree_results_of_job(const struct tree *tree);
// It may be NULL.
void tree_finish(struct tree *tree);

// For the last rank of a group to end: leaves the group's result in the run directory.
bool tree_merge_own_group(const char *directory, long world_size, struct rank_span group, char **error);
