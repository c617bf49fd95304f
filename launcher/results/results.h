// Merging and reporting need HDF5, which takes longer to load than a rank takes to start. So they are a program of
// their own, lib/mpigrind/results, which has the commands of aggregate.h and one more:
//
//     results finish DIRECTORY WORLD_SIZE full|findings|none
//
// merges a run and prints that much of its summary to stderr.
#pragma once

#define RESULTS_PROGRAM "results"

// What `finish` exits with, apart from 0, EXIT_DEADLOCK and EXIT_OWN_FAILURE.
enum { FINISH_FOUND_ERRORS = 1 };
