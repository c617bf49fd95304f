// What the environment says about where this process runs: in a batch job, and as a rank. It is a good guess, which
// the runtime corrects at MPI_Init.
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct placement {
    bool is_rank;              // a launcher started this process
    long rank, size;           // 0 and 1 if none did; size is 0 if the launcher does not tell
    long local_ranks;          // on this host
    const char *rank_variable; // where the rank came from
    pid_t daemon;              // the launcher's process that started this host's ranks, or 0 if it is not known
    bool is_spawned;           // by MPI_Comm_spawn, so that its number comes after those of its parents
};

struct placement placement_find(void);

// What tells this launch from any other. Both strings are the same in all its ranks, on every host.
struct launch_identity {
    const char *name; // short, for the run directory: the batch job's id if there is one
    const char *token;
};

struct launch_identity placement_identity(const struct placement *placement);

// A word that no other process has, on any host and at any time.
const char *unique_token(void);

// Whether a batch system has given this job its hosts.
bool in_allocation(void);

// How many ranks the allocation asks for, or 0 if it does not say.
long allocation_ranks(void);
