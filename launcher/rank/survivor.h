// After Ctrl-C, Open MPI's mpiexec stops forwarding output and soon kills every rank's process group. A survivor is
// a process outside those groups, which can still summarise the job where the user sees it.
#pragma once

#include <sys/types.h>

#include "common/base.h"

// Forks one, and returns false. In the survivor it returns true, once every rank has ended or this process has been
// killed; stderr is then mpiexec's own, if that is the `daemon` that started this rank.
bool survivor_fork(const char *directory, pid_t daemon);

// This process is ending in good order, so its survivor, if there is one, leaves without returning.
void survivor_dismiss(void);
