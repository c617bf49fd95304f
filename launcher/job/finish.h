// The end of a job: the merge, the summary and the exit status.
#pragma once

#include "common/options.h"

struct job_end {
    const char *directory;
    long world_size;     // 0 if it is not known
    int status;          // the job's own
    bool is_summarised;  // already, so only the merge is wanted
    bool awaits_sigkill; // a launcher is ending this process's group, and a merge cut short would leave half a file
};

// Merges the run and prints its summary. Returns what mpigrind exits with.
int finish_job(const struct options *options, struct job_end end);
