// The MPI layer: puts wrappers around the MPI library that the guest loads, checks buffers where they cross into it,
// records traffic and watches for deadlock. docs/mpi.md has the overview.
#pragma once

#include "runtime/core/tool.h"

extern const struct tool mpi_tool;

// With the world stopped. The thread's MPI call with its peer, which the caller frees; or NULL if it is in none.
char *mpi_describe_call(const struct thread *thread);
// Whether the MPI library started the thread for itself.
bool mpi_owns_thread(const struct thread *thread);
