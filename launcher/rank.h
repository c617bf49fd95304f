// Starts one rank under the runtime.
#pragma once

#include <sys/types.h>

#include "launcher/command_line.h"
#include "launcher/placement.h"

// The first argument with which mpigrind starts itself in each rank, under mpiexec.
#define AS_RANK_OPTION "--as-rank"
// The same, as the MPI wrappers put it before the command of MPI_Comm_spawn, with the parent's options.
#define AS_SPAWNED_OPTION "--as-spawned"

// Replaces this process with the runtime; or with the program itself, for a rank that --ranks leaves out.
// `supervisor` is the mpigrind that stays beside the rank under the site's launcher, or 0.
_Noreturn void rank_exec(const struct command_line *line, const struct placement *placement, const char *directory,
                         pid_t supervisor);

// Runs the program as this process's rank, or as the only process, and returns the exit status. The last rank to
// finish merges the job.
int rank_supervise(const struct command_line *line, const struct placement *placement);
