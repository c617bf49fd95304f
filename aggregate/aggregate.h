// What the mpigrind command needs to turn rank records into run.h5 and reports (library target `aggregate`).
#pragma once

#include <stdio.h>

#include "common/base.h"

struct run_outcome {
    size_t errors, warnings; // causes, less those that a baseline knows
    size_t known;
    size_t findings;  // of all those
    size_t deadlocks; // those of the errors that are MpiDeadlock
    size_t losses;    // parts of the run that were never checked, or whose results are gone
    size_t ranks;
    size_t unchecked_ranks;  // were left out by the user
    size_t incomplete_ranks; // did not end by themselves, or left nothing
};

struct finish_request {
    const char *directory;
    const char *spare;    // see common/run_directory/spare.h; it need not exist
    const char *baseline; // or NULL
    long world_size;      // how many ranks were started, or 0 to believe the records
    long group_size;      // the value of --merge-group
    bool is_verbose;
    bool is_quiet;        // print only findings, and what was not checked
    bool wants_news_only; // print nothing unless there is more than in the directory's run.h5
    bool is_spare_only;   // the directory is not to be read or written

    // Where all the logs together go, and the XML of the merged findings. Each may be NULL or 0.
    const char *log_file, *xml_file;
    int log_fd, xml_fd;
};

// At the end of a job: merges its records into DIRECTORY/run.h5, and prints the summary. If that file cannot be stored,
// the summary is still printed, with that as a loss. On failure, which includes finding no record at all, it returns
// false and *error is a line that the caller frees.
bool aggregate_finish(const struct finish_request *request, FILE *stream, struct run_outcome *outcome, char **error);

// Before that, for the last rank of a group: see common/run_directory/groups.h. It fails in the same way.
bool aggregate_group(const char *directory, long world_size, long group_size, long rank, char **error);

// The commands. argv[0] is the command's own name, such as "report". Each answers --help, prints its own errors and
// returns the exit status.
int report_main(int argc, char **argv);
int merge_main(int argc, char **argv);
int export_main(int argc, char **argv);
int diff_main(int argc, char **argv);
// For the launcher: argv[1] is a baseline, which is only read.
int check_baseline_main(int argc, char **argv);
