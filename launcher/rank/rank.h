// Starts one rank under the runtime.
#pragma once

#include "launcher/command_line/command_line.h"
#include "launcher/site/placement.h"

// The first argument with which mpigrind starts itself in each rank, under mpiexec.
#define AS_RANK_OPTION "--as-rank"
// The same, as the MPI wrappers put it before the command of MPI_Comm_spawn, with the parent's options.
#define AS_SPAWNED_OPTION "--as-spawned"

// Runs one rank of a job that has a mpigrind above its mpiexec. The runtime replaces this process; beside a rank that
// --ranks leaves out it stays, and returns the exit status.
int rank_run(const struct command_line *line, const struct placement *placement);

// Runs the program as this process's rank, or as the only process, and returns the exit status. The last rank to
// finish merges the job.
int rank_supervise(const struct command_line *line, const struct placement *placement);
