// Runs a rank as a child, and stands by for an abort or an interruption. departure.c takes over when the rank has
// ended.
#include "launcher/rank/supervisor.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/run_directory/failure.h"
#include "common/run_directory/members.h"
#include "common/run_directory/spare.h"
#include "launcher/job/progress.h"
#include "launcher/rank/departure.h"
#include "launcher/rank/group_merge.h"
#include "launcher/rank/orphans.h"
#include "launcher/rank/survivor.h"
#include "launcher/rank/unchecked.h"
#include "launcher/support/message.h"

// MPICH's mpiexec kills the other ranks when one ends without saying goodbye, and may then report their SIGKILL in
// place of the status that they were all about to exit with.
static void say_goodbye_to_launcher(void)
{
    static const char goodbye[] = "cmd=finalize\n";
    const char *number = getenv("PMI_FD");
    struct pollfd connection = {.fd = number ? (int)strtol(number, NULL, 10) : -1, .events = POLLIN};
    char answer[64];
    if (number && send(connection.fd, goodbye, sizeof goodbye - 1, MSG_NOSIGNAL) > 0 && poll(&connection, 1, 1000) > 0)
        recv(connection.fd, answer, sizeof answer, 0);
}

static void attend_to_abort(struct rank rank)
{
    const char *directory = rank_directory(rank);
    if (is_unchecked(rank))
        unchecked_warn_others(rank);
    if (rank.placement->is_rank)
        departure_summarise_before_kill(rank);
    if (!is_unchecked(rank))
        return;
    if (summary_mark_await(directory, MARK_SUMMARY_BEGUN, 0))
        summary_mark_await(directory, MARK_SUMMARY_DONE, SUMMARY_LIMIT_MS);
    unchecked_release(rank);
}

static struct child run_to_end(struct rank rank)
{
    const struct placement *placement = rank.placement;
    const char *directory = rank_directory(rank);
    struct child child = child_fork(placement->is_rank ? CHILD_RANK : CHILD_PROCESS);
    if (!child.pid)
        rank_exec(rank, placement->is_rank ? getppid() : 0);
    while (!progress_wait(&child, directory, !placement->is_rank && !rank.line->options.quiet)) {
        if (child.wants_summary) {
            if (is_unchecked(rank) || failure_is_announced(directory))
                attend_to_abort(rank);
        } else if (placement->is_rank && placement->rank == 0 && survivor_fork(directory, placement->daemon)) {
            departure_summarise_before_kill(rank);
            _exit(EXIT_SUCCESS);
        }
    }
    return child;
}

int supervisor_run(struct command_line *line, struct placement *placement)
{
    struct options *options = &line->options;
    struct rank rank = {line, placement};
    uint64_t start_ms = monotonic_ms();
    // Some endings kill every mpigrind at once, and then this line is all that leads to the results.
    if (placement->size != 1 && placement->rank == 0 && !options->quiet)
        say("results go to %s", options->out_dir);
    options->member = unique_token();
    members_join(options->out_dir, options->member); // if that fails, so will the departure
    orphans_adopt();

    struct child child = run_to_end(rank);
    if (is_unchecked(rank))
        unchecked_ended(rank, &child);
    else
        orphans_await(rank, child.ending_signal);
    struct rank_identity identity = {placement->rank, placement->size};
    members_read_correction(options->out_dir, options->member, &identity);
    placement->rank = identity.rank;
    placement->size = identity.size;

    group_merge_if_last(rank, &child);
    int status = depart(rank, &child, start_ms);
    spare_remove(options->spare);
    survivor_dismiss();
    if (status == EXIT_DEADLOCK && summary_mark_await(options->out_dir, MARK_ALL_ENDED, 0))
        say_goodbye_to_launcher();
    return rank_end_as(&child, status);
}
