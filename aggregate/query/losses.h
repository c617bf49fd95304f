// The parts of a run that were never checked, or whose results are gone. With any, a run cannot pass.
#pragma once

#include "aggregate/query/run.h"

// One line for each, such as "rank 3 left no record", over the chosen ranks. They last until run_close().
const char **run_losses(struct run *run, size_t *count);

// " of job 2", or "" for job 0.
const char *job_suffix(struct run *run, int64_t job);
