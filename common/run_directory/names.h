// The layout of a run directory. Names that only one protocol uses are in that protocol's file.
//
//     rank-R.log, rank-R.xml     what the rank's main process reports; its other processes have rank-R.PID.log
//     run.h5                     the merged result
//     job-N/                     a run directory of its own, for each job that was launched below mpigrind
//     records/
//         rank-R.rec             common/formats/record.h; likewise rank-R.PID.rec
//         rank-R.checkpoint      the counts so far, beside a record that has not ended
//         rank-R.unchecked       the short record of a rank that --ranks leaves out
//         rank-R.others          others.h: the rank's processes that have no record
//         topology-HOST.xml      hwloc's description of a host
//         launch, spawned-N/     claim.h: which launch owns the directory, and how spawned groups are numbered
//         running/, ended/, ...  members.h: which rank is the last, and who prints the summary
//         groups/                groups.h: the ranks of a large job merge it in groups
//         failing/               failure.h: saving the counts before a launcher kills the job
//         doorbell, watch-*/     doorbell.h: the one file that idle ranks poll
//         requests/              requests.h: live commands and GDB
//         names/                 tokens.h: file names and roles that only one process may take
//         deadlock-N/            deadlock_board.h: what waiting ranks have sent and received
//         binaries/              binaries.h: programs that were rebuilt while they ran
//         joining-*, roster-N/   roster.h: which ranks share the channel between ranks
#pragma once

#include "common/run_directory/files.h"

#define RUN_FILE_NAME "run.h5"
#define JOB_PREFIX "job-"
#define RECORD_FOLDER "records"

#define RANK_PREFIX "rank-"
#define RECORD_SUFFIX ".rec"
#define CHECKPOINT_SUFFIX ".checkpoint"
#define UNCHECKED_SUFFIX ".unchecked"
#define OTHERS_SUFFIX ".others"
#define TOPOLOGY_PREFIX "topology-"

// A name in the records folder. The format must be a string literal.
#define RECORDS_PATH(directory, ...) run_path(directory, RECORD_FOLDER "/" __VA_ARGS__)

static inline struct run_path records_folder(const char *directory)
{
    return run_path(directory, RECORD_FOLDER);
}

// `suffix` is one of those above.
static inline struct run_path rank_path(const char *directory, long rank, const char *suffix)
{
    return RECORDS_PATH(directory, RANK_PREFIX "%ld%s", rank, suffix);
}

static inline struct run_path topology_path(const char *directory, const char *host)
{
    return RECORDS_PATH(directory, TOPOLOGY_PREFIX "%s.xml", host);
}

static inline struct run_path job_path(const char *directory, long job)
{
    return run_path(directory, JOB_PREFIX "%ld", job);
}
