// A job that mpigrind launches itself, through mpiexec.
#pragma once

#include "launcher/command_line/command_line.h"

// Runs the job to its end, merges it, and returns the exit status.
int job_run(struct command_line *line);
