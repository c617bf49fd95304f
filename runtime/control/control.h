// Keeps a rank's counts safe from the end of its job. A service thread writes a checkpoint at intervals, and at once
// when another rank is about to bring the job down. It also answers `mpigrind status` and `mpigrind control`.
#pragma once

#include "runtime/core/tool.h"

// Comes after the record is closed, so that a failing rank's own record is whole before it waits for the others.
extern const struct tool control_tool;

// Whether the process is between MPI_Init and MPI_Finalize, where its ending makes the launcher kill the other
// ranks. Hook and host context.
void control_set_in_job(bool is_in_job);

// This rank is about to call MPI_Abort. Checkpoints it, has the other ranks do the same, and waits a bounded time
// for them and for the summary. Host context, holding no lock.
void control_before_abort(void);

// The doorbell is the one file that idle ranks poll (see common/run_directory/doorbell.h). Whoever leaves something for
// them in the run directory rings it, and they look only when the count of rings has changed. Any thread, in a process
// that has the service thread.
uint64_t doorbell_rings(void);
void doorbell_ring(void);
