// The instruction clock: where this rank would be on an ideal network, whatever the cores and the load.
//
// It advances with the instructions of the threads that call MPI, from MPI_Init to MPI_Finalize. A call that completes
// a receive or a collective moves it forward to the latest clock that the data depends on. That jump is a *wait*.
#pragma once

#include "runtime/tools/mpi/state.h"

void clock_start(const struct mpi_frame *frame);
void clock_stop(const struct mpi_frame *frame);
// Before every call.
void clock_advance(const struct mpi_frame *frame);
uint64_t clock_now(void);

// The frame's call has completed something that depends on a rank at that moment, which may be nothing.
void clock_depend(struct mpi_frame *frame, struct moment moment);
// The same for a message.
void clock_receive(struct mpi_frame *frame, struct moment sent, uint64_t bytes, int tag);
// After the last of those.
void clock_call_ends(const struct mpi_frame *frame);

// As traffic_write() and traffic_zero().
void clock_write(void);
void clock_zero(void);
