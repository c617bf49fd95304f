// The buffers that the program attaches for MPI_Bsend.
#pragma once

#include "runtime/tools/mpi/state.h"

// Before a call that attaches one.
void attached_buffer_note(struct mpi_frame *frame);
// After a buffered send has succeeded.
void attached_buffer_check_send(struct mpi_frame *frame);
