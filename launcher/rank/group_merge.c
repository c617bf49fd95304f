// Has the results program merge a group. Its failure costs only time, so it changes no status and prints nothing.
#include "launcher/rank/group_merge.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/run_directory/groups.h"
#include "launcher/results/results.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

enum { POLL_SECONDS = 60 };

static long size_of_groups(struct rank rank)
{
    return group_size(rank.line->options.merge_group, rank.placement->size);
}

// The jobs that a script launches lie over one another, so no group of theirs is whole until the script ends.
bool merges_in_groups(struct rank rank)
{
    return !rank.line->options.job && !rank.placement->is_spawned && size_of_groups(rank);
}

static _Noreturn void exec_merge(struct rank rank)
{
    const struct options *options = &rank.line->options;
    string_list command = {0};
    words_add(&command, own_part(RESULTS_PROGRAM));
    words_add(&command, MERGE_GROUP);
    words_add(&command, options->out_dir);
    words_add(&command, text_of("%ld", rank.placement->size));
    words_add(&command, text_of("%ld", size_of_groups(rank)));
    words_add(&command, text_of("%ld", rank.placement->rank));
    if (options->extra_debug_folder)
        words_add(&command, options->extra_debug_folder);
    if (!options->verbose)
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    execv(command.items[0], words_argv(&command));
    _exit(EXIT_OWN_FAILURE);
}

// A rank that has failed must not keep the launcher from ending the job.
void group_merge_if_last(struct rank rank, struct child *ended)
{
    const struct placement *placement = rank.placement;
    if (!merges_in_groups(rank) || ended->ending_signal || child_exit_status(ended) ||
        !group_leave(rank_directory(rank), group_of(placement->rank, size_of_groups(rank), placement->size),
                     placement->rank))
        return;
    struct child merge = child_try_fork(CHILD_PROCESS);
    if (!merge.pid)
        exec_merge(rank);
    while (merge.pid > 0 && !child_wait(&merge, POLL_SECONDS))
        if (merge.ending_signal)
            kill(merge.pid, SIGKILL);
    ended->ending_signal = merge.ending_signal;
}
