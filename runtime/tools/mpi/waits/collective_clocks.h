// Brings each rank of a collective the latest clock among the ranks whose data it needs. A barrier, a fence and the
// making of a communicator or window need them all.
//
// Where every receiver needs the same senders, the clocks are *pooled*, so that no rank's work grows with their number:
//
//     near ranks                     raise one cell in the mailbox of the communicator's first rank
//     far ranks, with data           add theirs to the sum that follows the collective: see far_sum.h
//     far ranks, with none           pass on the latest in a dissemination barrier
//
// Otherwise, and where the cell is taken, each sender posts its clock to each receiver.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/operation.h"

// Before the call that makes the operation, and then before each that starts it.
void collective_clocks_prepare(const struct mpi_frame *frame);
void collective_clocks_post(struct operation *operation);
// It has finished. Returns false, with a side call, if a clock is missing.
bool collective_clocks_settle(struct operation *operation, struct mpi_frame *frame);

// For NOTE_CLOCK.
void collective_clocks_read(const struct note *note);
