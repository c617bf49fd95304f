// Keeps the rank's ledger in step with its MPI calls.
#pragma once

#include "runtime/tools/mpi/operation.h"

// The tags under which a window's synchronisation is counted, on the window's own communicator.
enum { EPOCH_TAG_POST, EPOCH_TAG_COMPLETE };

// Once the frame's operation is filled in; and after the call has succeeded, before its request is registered.
void counting_call_begins(struct mpi_frame *frame);
void counting_call_succeeded(struct mpi_frame *frame);
// The call has failed, or was left by longjmp or an exception. Nobody knows what it has sent or received.
void counting_call_failed(const struct mpi_frame *frame);

// Sends with the operation's envelope that other threads have begun, and that the library may still get after it.
uint64_t counting_overlapping_sends(const struct operation *operation, const struct mpi_frame *own);
// For MPI_Startall, which starts its requests in any order: first this for all of them, then the second.
void counting_note_order(struct operation *operation, const struct mpi_frame *frame);
void counting_post(struct operation *operation);
// The operation is over. `arrival` is NULL if no status tells how.
void counting_finish(struct operation *operation, const struct arrival *arrival);
void counting_cancel(struct mpi_frame *frame);

static inline struct envelope leg_envelope(const struct operation *operation, const struct leg *leg)
{
    return (struct envelope){operation->comm->identity, leg->peer, leg->tag};
}
