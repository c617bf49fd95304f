// When, and on which threads, the program may call MPI.
#pragma once

#include "runtime/tools/mpi/state.h"

// Before every call: MpiLifecycle and MpiThreadLevel.
void lifecycle_check_call(struct mpi_frame *frame);
// After a call has initialised or finalised MPI or a session.
void lifecycle_initialised(const struct mpi_frame *frame);
void lifecycle_finalised(const struct mpi_frame *frame);

// The library is ending the job in `function`. Reports that and returns true if the call came at the wrong time.
// `has_error_class` says that the library was running well enough to raise an error.
bool lifecycle_explain(struct thread *thread, const struct mpi_function *function, bool has_error_class);

// Reports an exit with status 0 and no MPI_Finalize, unless the process was asked to end. The second takes no lock.
void lifecycle_check_ending(struct thread *thread, const struct ending *ending);
void lifecycle_asked_to_end(void);
