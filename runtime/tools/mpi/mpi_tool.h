// The MPI layer: puts wrappers around the MPI library that the guest loads, checks buffers where they cross into it,
// records traffic and watches for deadlock. docs/mpi.md has the overview.
#pragma once

#include "runtime/core/tool.h"

extern const struct tool mpi_tool;
