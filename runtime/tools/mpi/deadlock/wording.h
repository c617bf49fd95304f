// Who waits for whom, in words. The caller frees each result, which has no final newline.
#pragma once

#include "runtime/tools/mpi/deadlock/wait_graph.h"

// Such as "MPI_Recv from rank 1, tag 0".
char *wording_of_call(const struct statement *statement, size_t call);
// For a graph that is stuck: a heading, and a line for each rank of one cycle of waits.
char *wording_of_cycle(const struct wait_graph *graph);
// For any graph: indented lines for the waiting calls, and then for what keeps them from being a proved deadlock.
char *wording_of_stall(const struct wait_graph *graph);
