// The beginning and end of each wrapped call, and callbacks from it into the program.
#pragma once

#include "runtime/tools/mpi/state.h"

// ---- calls.c

void call_begin(struct thread *thread, struct mpi_call *call);
void call_end(struct thread *thread, struct mpi_call *call);
void call_side_call_made(struct thread *thread, struct mpi_call *call);
// Drops the frames of calls that were left by longjmp or an exception: those on the stack below `address`.
void calls_unwind(struct thread *thread, uint64_t address);
// The process is exiting normally.
void calls_report_late_leaks(struct thread *thread);

// ---- spawn.c

// Around the calls that reach other processes.
void spawn_begin(struct mpi_frame *frame);
void spawn_end(struct mpi_frame *frame);

// ---- callbacks.c

void callbacks_use_trampoline(uint64_t address);
// As the runtime_callback_ requests.
uint64_t callback_address(uint64_t function, bool combines);
uint64_t callback_enter(struct thread *thread);
void callback_leave(struct thread *thread);
// For a binding's function that keeps callbacks without passing them to the C function.
void callbacks_catch_at(uint64_t entry, const struct mpi_function *function);
