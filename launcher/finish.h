// The end of a job: the merge, the summary and the exit status.
#pragma once

#include "common/options.h"

// Merges the run and prints its summary, unless `is_silent`. Returns what mpigrind exits with, for a job whose own
// status is `job_status`. `world_size` is 0 if it is not known.
int finish_job(const struct options *options, const char *directory, long world_size, int job_status, bool is_silent);
