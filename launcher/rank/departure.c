// The supervisors' side of common/run_directory/members.h.
//
// A launcher kills the job as soon as one rank exits with a status other than 0. So every rank but the last exits with
// 0 if it can, and a rank that cannot waits until the others have printed what they have.
#include "launcher/rank/departure.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/run_directory/members.h"
#include "common/run_directory/spare.h"
#include "launcher/job/finish.h"
#include "launcher/rank/siblings.h"
#include "launcher/support/words.h"

enum {
    START_SPREAD_MS = 2000, // how much later than this rank another may start
    STRAGGLER_MS = 3000,    // how long a rank that failed waits for the others to end by themselves
    FINISHER_MS = 30000,    // how long a rank that succeeded does: the others are then past MPI_Finalize
    SURVIVOR_MS = 1000,
    POLL_MS = 50,
};

// A directory that takes no more files gets a summary from everyone who wants one.
static bool begin_summary(const char *directory)
{
    return summary_mark_set(directory, MARK_SUMMARY_BEGUN) || errno != EEXIST;
}

static int summarise(struct rank rank, struct job_end end)
{
    int status = finish_job(&rank.line->options, end);
    summary_mark_set(rank_directory(rank), MARK_SUMMARY_DONE);
    return status;
}

void departure_summarise_before_kill(struct rank rank)
{
    if (begin_summary(rank_directory(rank)))
        summarise(rank, (struct job_end){.world_size = rank.placement->size, .awaits_sigkill = true});
}

// Only this supervisor can read its spare directory, so it reports on that by itself.
static int summarise_spare(struct rank rank, struct job_end end)
{
    const struct options *options = &rank.line->options;
    // As the one member of that directory, it does not answer for the other ranks.
    const char *spare = text_keep(spare_make(options->spare, 0));
    if (spare && members_join(spare, options->member))
        members_leave(spare, options->member, rank.placement->rank);
    end.is_spare_only = true;
    return finish_job(options, end);
}

static long count_ended(const char *directory)
{
    name_list ranks = members_ended(directory);
    long count = (long)ranks.count;
    name_list_free(&ranks);
    return count;
}

// A short program with no MPI_Init can end on one rank before the next has started.
static bool finds_latecomer(const char *directory, long ended, uint64_t start_ms)
{
    for (; monotonic_ms() < start_ms + START_SPREAD_MS; sleep_ms(POLL_MS))
        if (members_are_running(directory) || count_ended(directory) > ended)
            return true;
    return false;
}

// A launcher binds a rank to few cores. When all ranks have ended, the merge may have those of the launcher itself.
static void take_all_cores(pid_t daemon)
{
    cpu_set_t own, cores;
    if (!daemon || sched_getaffinity(0, sizeof own, &own) != 0 || sched_getaffinity(daemon, sizeof cores, &cores) != 0)
        return;
    CPU_OR(&cores, &cores, &own);
    sched_setaffinity(0, sizeof cores, &cores);
}

static int leave_last(struct rank rank, struct job_end end)
{
    const char *directory = rank_directory(rank);
    take_all_cores(rank.placement->daemon);
    summary_mark_set(directory, MARK_ALL_ENDED);
    if (end.awaits_sigkill)
        summary_mark_await(directory, MARK_SUMMARY_BEGUN, SURVIVOR_MS);
    if (begin_summary(directory))
        return summarise(rank, end);
    summary_mark_await(directory, MARK_SUMMARY_DONE, SUMMARY_LIMIT_MS);
    end.is_summarised = true;
    return end.awaits_sigkill && end.status ? end.status : finish_job(&rank.line->options, end);
}

// If the others are waiting for a rank that failed, there will be no last one, and it summarises what there is.
static int leave_early(struct rank rank, struct job_end end)
{
    const char *directory = rank_directory(rank);
    if (end.status == 0)
        return 0;
    if (!summary_mark_await(directory, MARK_SUMMARY_BEGUN, STRAGGLER_MS) && begin_summary(directory))
        return summarise(rank, end);
    summary_mark_await(directory, MARK_SUMMARY_DONE, SUMMARY_LIMIT_MS);
    return end.status;
}

int depart(struct rank rank, const struct child *child, uint64_t start_ms)
{
    const struct options *options = &rank.line->options;
    const struct placement *placement = rank.placement;
    struct job_end end = {.world_size = placement->size,
                          .status = child_exit_status(child),
                          .awaits_sigkill = placement->is_rank && child->ending_signal};
    enum departure departure = members_leave(options->out_dir, options->member, placement->rank);
    if (placement->size == 1 && departure != DEPARTURE_OTHERS_REMAIN)
        return leave_last(rank, end);
    long ended = departure == DEPARTURE_LAST ? count_ended(options->out_dir) : 0;
    bool has_all = placement->size && ended >= placement->size;
    if (departure == DEPARTURE_LAST && !has_all && !end.awaits_sigkill &&
        finds_latecomer(options->out_dir, ended, start_ms))
        departure = DEPARTURE_OTHERS_REMAIN;
    if (departure == DEPARTURE_OTHERS_REMAIN && !spare_is_used(options->spare))
        return leave_early(rank, end);

    int status = departure == DEPARTURE_LAST ? leave_last(rank, end) : summarise_spare(rank, end);
    bool is_loss = !end.status && status == EXIT_OWN_FAILURE;
    if (!status || end.awaits_sigkill || status == EXIT_DEADLOCK || (has_all && !is_loss))
        return status;
    bool is_outranked = siblings_await(placement, is_loss, end.status ? STRAGGLER_MS : FINISHER_MS);
    return is_outranked ? 0 : status;
}
