// A large job merges as a tree. Its ranks form groups by their numbers, and the last of a group to end merges that
// group's records on its own core. Whoever prints the summary then joins the groups' results.
//
// Nobody waits for anybody here, and no record is touched. A group that leaves no result, for whatever reason, is
// merged from its records like the ranks of a small job.
#pragma once

#include "common/run_directory/names.h"

// The ranks from `first` up to `end`.
struct rank_span {
    long first, end;
};

enum { GROUP_SIZE_BY_DEFAULT = -1 };

// How many ranks a group has, or 0 if there are to be no groups. `wanted` is the value of --merge-group.
long group_size(long wanted, long rank_count);
struct rank_span group_of(long rank, long size, long rank_count);

// Notes that a rank has ended. Returns true for at most one rank of the group, when all have.
bool group_leave(const char *directory, struct rank_span group, long rank);

struct run_path groups_folder(const char *directory);
// A result is named by a digest of all that went into it, so one that is out of date is never found.
struct run_path group_result_path(const char *directory, uint64_t digest);
