// What the mpigrind command needs to turn rank records into run.h5 and reports (library target `aggregate`).
#pragma once

#include <stdio.h>

#include "common/base.h"

#define RUN_FILE_NAME "run.h5"

// Merges DIRECTORY/records/*.rec into DIRECTORY/run.h5, which appears atomically. `world_size` is how many ranks were
// started, or 0 to believe the records; a rank that left nothing is listed as such. Damaged records are named on
// stderr, where a long merge also shows its progress unless `quiet`. On failure, which includes finding no record at
// all, it returns false and *error is a line that the caller frees.
bool aggregate_merge_directory(const char *directory, long world_size, bool quiet, char **error);

struct run_outcome {
    size_t errors, warnings; // distinct findings
    size_t deadlocks;        // those of the errors that are MpiDeadlock
    size_t ranks;
    size_t incomplete_ranks; // did not end by themselves, or left nothing
};

// Prints the end-of-job summary of a directory: findings, hottest functions and the path of run.h5. With
// `quiet` it prints findings alone. Fails as aggregate_merge_directory() does.
bool aggregate_print_summary(const char *directory, FILE *stream, bool quiet, struct run_outcome *outcome,
                             char **error);

// The commands. argv[0] is the command's own name, such as "report". Each answers --help, prints its own errors and
// returns the exit status.
int report_main(int argc, char **argv);
int merge_main(int argc, char **argv);
int export_main(int argc, char **argv);
int diff_main(int argc, char **argv);
