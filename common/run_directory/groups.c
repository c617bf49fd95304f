// records/groups/ has a folder for each group, with a file for each rank that has ended, and the groups' results.
#include "common/run_directory/groups.h"

// Below the first, starting the merges would cost what they save. Joining has a cost for each group, hence the last.
enum { FEWEST_RANKS = 256, SMALLEST_GROUP = 32, MOST_GROUPS = 64 };

long group_size(long wanted, long rank_count)
{
    if (wanted != GROUP_SIZE_BY_DEFAULT)
        return wanted < rank_count ? wanted : 0;
    return rank_count < FEWEST_RANKS ? 0 : (long)max_u64(SMALLEST_GROUP, (rank_count + MOST_GROUPS - 1) / MOST_GROUPS);
}

struct rank_span group_of(long rank, long size, long rank_count)
{
    long first = rank - rank % size;
    return (struct rank_span){first, (long)min_u64(first + size, rank_count)};
}

struct run_path groups_folder(const char *directory)
{
    return RECORDS_PATH(directory, "groups");
}

bool group_leave(const char *directory, struct rank_span group, long rank)
{
    struct run_path folder = run_path_in(groups_folder(directory), "%ld", group.first);
    run_folder_make(groups_folder(directory));
    run_folder_make(folder);
    if (!run_file_create(run_path_in(folder, "%ld", rank), ""))
        return false;
    name_list ended = run_folder_list(folder);
    bool has_all = (long)ended.count == group.end - group.first;
    name_list_free(&ended);
    return has_all && run_file_create(run_path_in(folder, "taken"), "");
}

struct run_path group_result_path(const char *directory, uint64_t digest)
{
    return run_path_in(groups_folder(directory), "%016lx.h5", digest);
}
