// The receiver's side of point-to-point messages: each receive gets its sender's note, and with it the type signature
// to check and the undefined bits to take over.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/operation.h"

// Before the call that posts the operation's receive or probes for it; and after that call, if it failed.
void receives_post(struct operation *operation, const struct mpi_frame *frame);
void receives_call_failed(struct operation *operation);
// After a call that has matched a message for MPI_Mrecv, or has not; and before that receives it.
void receives_probed(struct mpi_frame *frame);
void receives_take_probed(struct mpi_frame *frame);

void receives_cancel(struct operation *operation);
// The receive has finished. `arrival` may have no source.
void receives_finish(struct operation *operation, const struct arrival *arrival);
// Then, with the buffer defined: takes over the undefined bits. Returns false, with a side call, if that must wait.
bool receives_settle(struct operation *operation, struct mpi_frame *frame);
void receives_status_known(struct mpi_frame *frame);
// Whether the call must wait, since another thread is asking for the status of a request that it may free.
bool receives_hold_up(const struct mpi_frame *frame);
// The operation is done with its receive, if it has one.
void receives_detach(struct operation *operation);

// The library ends the job because a message is longer than the operation's receive. Reports that with both calls and
// returns true, if the message's note is known. `outcome` is a last line for the finding.
bool receives_report_truncation(const struct operation *operation, stack_id stack, const char *outcome);

// For NOTE_MESSAGE.
void receives_read(const struct note *note);
// Pairs nothing more on the communicator, or with 0 on any.
void receives_give_up(uint64_t comm_id);
// Every note has arrived, and the program receives no more. Returns the notes that are left to their senders.
void receives_close(void);
