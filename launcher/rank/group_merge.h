// A rank's share of the merge of a large job: see common/run_directory/groups.h.
#pragma once

#include "launcher/rank/rank.h"

// Whether the rank's job merges in groups, so that a mpigrind must stay beside the rank.
bool merges_in_groups(struct rank rank);

// For a rank that has ended. If it is the last of its group, this merges the group. A signal that asks this process to
// end cuts that short, and is noted in *ended.
void group_merge_if_last(struct rank rank, struct child *ended);
