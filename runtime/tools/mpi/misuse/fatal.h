// A call in which the library ends the job is a finding.
#pragma once

#include "runtime/tools/mpi/state.h"

// Hooks the library's ways to raise an error. Host context, with no lock.
void fatal_watch(const struct module *library, const struct error_class *classes);
// Before MPI_Comm_call_errhandler and its kin, which go round those hooks.
void fatal_raise_begin(struct mpi_frame *frame);
// For the event of that name. Takes the lock itself.
void fatal_syscall_before(struct thread *thread, const struct syscall *call);

// The program is ending the job itself, with MPI_Abort.
void fatal_note_abort(void);
// The process is ending: reports the call that caused it, and what unfinished calls hold. Returns whether MPI ended it.
bool fatal_report_ending(struct thread *thread, const struct ending *ending);
