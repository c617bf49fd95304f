// At a time limit Slurm sends SIGCONT and SIGTERM twice. Open MPI 4's daemon pauses twice before it kills its ranks,
// but each signal cuts a pause short, so they would have milliseconds to save their counts. So the daemon runs with
// both signals blocked. It still ends its ranks and itself when mpiexec tells it to, or is gone.
#pragma once

#include "launcher/site/mpiexec.h"

#define AS_ORTED_OPTION "--as-orted"

// In a Slurm job on several nodes, has that mpiexec start its daemons through mpigrind, unless the site or the user has
// another way to start them.
void orted_interpose(struct mpi_file mpiexec);

// Replaces this process with the daemon.
_Noreturn void orted_exec(char *const *command);
