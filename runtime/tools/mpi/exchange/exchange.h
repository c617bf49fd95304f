// What ranks tell each other beside the program's own communication: the way in for the rest of the MPI tool.
//
//     before the real call   notes are posted, so that each is ahead of its data
//     after it               the operations that it finished are *settled*: they take over their undefined bits
//
// Settling may need side calls, so the frame stays until exchange_settle() says that it is done.
#pragma once

#include "runtime/tools/mpi/operation.h"

// Whether the undefined bits that the operation sends go with it, so that they are no finding yet.
bool exchange_carries_state(const struct operation *operation);

// For speed alone, as soon as a point-to-point call has its operation.
void exchange_prefetch(struct mpi_frame *frame);
// Once the frame's operation is checked and counted. It may ask for a side call.
void exchange_call_begins(struct mpi_frame *frame);
// After a side call that came before the real one. It may ask for another.
void exchange_side_call_made(struct mpi_frame *frame);
// For each request of MPI_Start or MPI_Startall, once it is checked.
void exchange_start(struct operation *operation, const struct mpi_frame *frame);
// The frame's call has finished the operation.
void exchange_finish(struct operation *operation, struct mpi_frame *frame, const struct arrival *arrival);
// After the action's own work. A call that was left by longjmp or an exception has failed.
void exchange_call_ended(struct mpi_frame *frame, bool has_succeeded);
// After that, and after each later side call. Returns false if it has asked for one.
bool exchange_settle(struct mpi_frame *frame);
// A call that completes requests has failed, and has finished this one in some way.
void exchange_request_failed(struct operation *operation);
// The operation's end will not be seen.
void exchange_abandon(struct operation *operation);

// Asks for a side call while the frame waits for a note. A note can be lost only with its sender, but a wait must
// never hang a job, so this returns false once the frame has waited for long.
bool exchange_wait(struct mpi_frame *frame, enum side_call_kind kind);

// Reads the notes that have arrived. Any thread may, so a rank that hangs or is about to abort makes its findings too.
void exchange_read(void);
// As runtime_channel_close() and runtime_closing_round_ends().
void exchange_close(void);
bool exchange_closing_round_ends(const int64_t *packet_counts);
// The process is ending: reports what is still held.
void exchange_report_held(void);
