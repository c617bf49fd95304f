// The undefined bits of collectives and partitioned messages. A rank that sends any posts a *parcel* straight to each
// rank that its data reaches, so a collective of defined data has none.
//
// Where all ranks are near, a receiver has every parcel by the time that it has the data. Otherwise it must know how
// many to wait for: see far_sum.h.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/operation.h"

// Whether the operation's undefined bits can go by parcel.
bool parcels_can_carry(const struct operation *operation);
// Before the call that starts a collective, and before one that marks a partition as ready.
void parcels_post(struct operation *operation, const struct mpi_frame *frame);
void parcels_post_partition(struct operation *operation, const struct mpi_frame *frame, size_t partition);

// The operation has finished, and its buffers are defined. Returns false, with a side call, if parcels are missing.
bool parcels_settle(struct operation *operation, struct mpi_frame *frame);
void parcels_partition_arrived(struct operation *operation, size_t partition);

// For NOTE_PARCEL.
void parcels_read(const struct note *note);
// Returns those that no operation has taken.
void parcels_close(void);
