// Where no mpigrind stands above a process, one stays beside it: under the site's launcher, for a serial program, and
// on a host that does not share the run directory.
#pragma once

#include "launcher/rank/rank.h"

// Runs the program in a run directory that has been claimed, and returns the exit status. The placement is corrected
// if MPI disagrees with it.
int supervisor_run(struct command_line *line, struct placement *placement);
