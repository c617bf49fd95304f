// Merging and reporting need HDF5, which takes longer to load than a rank takes to start. So they are a program of
// their own, lib/mpigrind/results, which has the commands of aggregate.h and three more:
//
//     results finish DIRECTORY SPARE WORLD_SIZE [quiet] [verbose] [news-only] [spare-only] [NAME=VALUE]...
//
// merges a run and prints its summary to stderr. The words are the members of aggregate.h's finish_request.
//
//     results merge-group DIRECTORY WORLD_SIZE GROUP_SIZE RANK [DEBUG_FOLDER]
//
// merges the records of that rank's group, for `finish` to join.
//
//     results check-baseline FILE
//
// fails with a message unless FILE can serve as a baseline.
#pragma once

#define RESULTS_PROGRAM "results"
#define MERGE_GROUP "merge-group"
#define CHECK_BASELINE "check-baseline"

#define FINISH_QUIET "quiet"
#define FINISH_VERBOSE "verbose"
#define FINISH_GROUP_SIZE "group-size="
#define FINISH_NEWS_ONLY "news-only"
#define FINISH_SPARE_ONLY "spare-only"
#define FINISH_BASELINE "baseline="
#define FINISH_LOG_FILE "log-file="
#define FINISH_LOG_FD "log-fd="
#define FINISH_XML_FILE "xml-file="
#define FINISH_XML_FD "xml-fd="
#define FINISH_DEBUG_FOLDER "debug-folder="

// `finish` exits with the sum of those that hold, or with EXIT_OWN_FAILURE.
enum { FINISH_ERRORS = 1, FINISH_DEADLOCK = 2, FINISH_LOSS = 4 };
