// Decides from the ranks' statements whether the job can go on. It rests on MPI's matching rules and on counts, never
// on time or on the size of a message. Whatever it does not know may go on. It depends on nothing else in the runtime.
//
// The statements must describe one moment, which is the caller's to establish.
#pragma once

#include "runtime/tools/mpi/deadlock/statement.h"

enum outlook {
    OUTLOOK_MAY_FINISH, // it has a partner, or may have one
    // It has no partner, but the library is free to buffer it, so it may have finished. A call that waits for nothing
    // else is stuck, since the library has chosen not to.
    OUTLOOK_NEEDS_BUFFERING,
    OUTLOOK_STUCK,
};

struct assessment {
    enum outlook outlook;
    int needed_rank;                          // one that it waits for, or NO_RANK
    const struct collective_form *other_form; // what that rank called, if it differs from this collective
};

struct wait_graph {
    const struct statement *statements; // by rank; one with no calls stands for a rank that has made none
    int size;
    bool is_complete;                // every rank has made a statement
    bool is_consistent;              // no rank has received more than was sent
    struct assessment **assessments; // by rank, then as its waits
};

// Borrows the statements, which are well formed for a world of that size.
struct wait_graph wait_graph_make(const struct statement *statements, int size);
void wait_graph_free(struct wait_graph *graph);

// Whether it is proved that no call of any rank can return.
bool wait_graph_is_stuck(const struct wait_graph *graph);
// The same for one rank, if the others stay as they are. It leaves the rank's obstacle aside.
bool wait_graph_rank_is_stuck(const struct wait_graph *graph, int rank);
// The best reason for which that call waits.
struct assessment wait_graph_reason(const struct wait_graph *graph, int rank, size_t call);
