// Starts one rank under the runtime. mpigrind puts itself before the program in mpiexec's command, because only on the
// rank's own host can it read the rank's number and the host's caches. For example,
//
//     mpiexec -n 2 mpigrind --as-rank --out-dir=DIR -- ./app
//
// makes each rank exec `runtime --out-dir=DIR --rank=R --world-size=2 -- ./app`. supervisor.h has the other way.
#pragma once

#include "launcher/command_line/command_line.h"
#include "launcher/site/placement.h"
#include "launcher/support/child.h"

struct rank {
    const struct command_line *line; // whose options name a run directory that has been claimed
    const struct placement *placement;
};

static inline const char *rank_directory(struct rank rank)
{
    return rank.line->options.out_dir;
}

// Adds the words that go before a program in a launcher's command, so that each rank comes to rank_run().
void rank_add_prefix(string_list *command, const struct command_line *line);

// Replaces this process with the runtime; or with the program itself, for a rank that --ranks leaves out.
// `supervisor` is the mpigrind that stays beside the rank under the site's launcher, or 0.
_Noreturn void rank_exec(struct rank rank, pid_t supervisor);

// Runs one rank of a job that has a mpigrind above its mpiexec. The runtime replaces this process; beside a rank that
// --ranks leaves out, or that may have a group to merge, it stays and returns the exit status.
int rank_run(struct rank rank);

// Ends this process by the signal that ended the rank, if one did. Otherwise it returns `status`.
int rank_end_as(const struct child *child, int status);
