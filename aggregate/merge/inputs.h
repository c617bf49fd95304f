// Finds the files to merge, and decides which rank each belongs to. Empty when zeroed.
#pragma once

#include "aggregate/support/omissions.h"
#include "common/run_directory/groups.h"

enum input_kind {
    INPUT_RECORD,
    INPUT_OTHER_PROCESS, // a record of one of the rank's other processes
    INPUT_UNCHECKED,
    INPUT_OTHERS, // the list of the rank's processes that have no record
    INPUT_CALLGRIND,
    INPUT_MEMCHECK_XML,
    INPUT_TOPOLOGY, // belongs to no rank
};

struct input {
    const char *path;
    enum input_kind kind;
    size_t rank;
    long job;
};

static inline bool is_valgrinds(const struct input *input)
{
    return input->kind == INPUT_CALLGRIND || input->kind == INPUT_MEMCHECK_XML;
}

// Job 0 is what mpigrind itself started, and the others were launched below it.
struct input_job {
    long number;
    const char *command;
    size_t size;        // its ranks, once they are assigned
    size_t mpi_size;    // what MPI said, where the launcher's variables did not tell the truth; or 0
    bool may_be_few;    // see members_may_be_few()
    struct map members; // by 1 + the rank of each that has ended
};

// Whether a rank that left no record is no loss to the job.
static inline bool input_job_lacks(const struct input_job *job, size_t rank)
{
    return job->may_be_few && !map_get(&job->members, rank + 1);
}

struct inputs {
    struct rank_span only_ranks; // unless it is empty, other ranks' files are passed over
    VECTOR(struct input) files;
    VECTOR(struct input_job) jobs; // in order, once ranks are assigned
    size_t rank_count;
    const char *sysroot; // where to look for the binaries first, or NULL
    struct omissions omitted;
    long group_size;               // as for group_size()
    const char *grouped_directory; // where a job that has just ended may have left the results of groups; or NULL
    bool is_verbose;
    uint64_t digest; // of the names and sizes: it changes when a record does
    struct interner texts, identities;
    struct map spared; // the interned names of the spare directory's records
};

// Takes a run directory, a folder of records or of Valgrind's files, or one such file.
bool inputs_add(struct inputs *inputs, const char *path, char **error);
// Takes a spare directory, if it exists. Call it first: its records replace those that the run directory has a part of.
void inputs_add_spare(struct inputs *inputs, const char *spare);
// Whether any job was launched below mpigrind.
bool inputs_have_jobs(const struct inputs *inputs);
// Whether there is anything of a rank or a job.
bool inputs_have_ranks(const struct inputs *inputs);
// Sets every rank and rank_count, and sorts the files by rank and job, with topologies last. `world_size` may be 0.
bool inputs_assign_ranks(struct inputs *inputs, size_t world_size, char **error);
void inputs_free(struct inputs *inputs);
