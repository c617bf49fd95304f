// A *supervisor* is a mpigrind that stays beside one rank as its parent. It is needed where no mpigrind stands above
// the job to print the summary and give the status: under the site's launcher, for a serial program, and on a host
// that does not share the run directory.
//
//     mpigrind -np 2 ./app                       mpiexec -np 2 mpigrind ./app
//
//     mpigrind            <- summarises          mpiexec
//       mpiexec                                    mpigrind (supervisor)    <- whichever ends last summarises
//         runtime, as rank 0                         runtime, as rank 0
//         runtime, as rank 1                       mpigrind (supervisor)
//                                                    runtime, as rank 1
#pragma once

#include "launcher/rank/rank.h"

// Runs the program in a run directory that has been claimed, and returns the exit status. The placement is corrected
// if MPI disagrees with it.
int supervisor_run(struct command_line *line, struct placement *placement);
