// A run's timeline, and the critical path through it. It is always of all ranks, and lasts until run_close().
#pragma once

#include "aggregate/query/series.h"

// The columns of waits and slices, and of messages.
enum { AT_START, AT_END, AT_RANK, AT_INSTRUCTIONS = AT_RANK };
enum { AT_SENT, AT_RECEIVED, AT_SENDER, AT_BYTES, AT_TAG };

#define OTHER_FUNCTIONS "(other functions)"

// A part of the critical path, in which that rank has no wait.
struct stretch {
    size_t rank;
    uint64_t start, end;
};

struct path_cost {
    int64_t function; // or NO_ROW for those that lead in no slice
    size_t rank;
    uint64_t instructions;
};

struct timeline {
    uint64_t length; // 0 if there is none, and then so is the rest
    // By rank. A slice's function is the one that it ran most, or NO_ROW.
    const struct series *waits, *messages, *slices;
    const struct stretch *path; // from the last to the first
    size_t stretch_count;
    const struct path_cost *costs; // by function and then rank
    size_t cost_count;
};

const struct timeline *run_timeline(struct run *run);
// The function that the late ranks ran most while others waited for them in that MPI function; or NO_ROW.
int64_t timeline_function_behind_waits(struct run *run, int64_t mpi_function);
const char *timeline_function_name(const struct run *run, int64_t function);
