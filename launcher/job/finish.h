// The end of a job: the merge, the summary and the exit status.
#pragma once

#include "common/options.h"

struct job_end {
    long world_size;     // 0 if it is not known
    int status;          // the job's own
    bool is_summarised;  // already, so only what is new since then is wanted
    bool is_spare_only;  // other ranks answer for what the run directory has
    bool awaits_sigkill; // a launcher is ending this process's group, which must not cut the merge short
};

// Merges the run in the options' out_dir and spare, and prints its summary. Returns what mpigrind exits with.
int finish_job(const struct options *options, struct job_end end);
