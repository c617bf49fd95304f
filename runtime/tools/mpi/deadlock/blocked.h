// What this rank's calls wait for, as a statement. Any thread, with the lock held.
#pragma once

#include "runtime/tools/mpi/deadlock/statement.h"
#include "runtime/tools/mpi/state.h"

// As runtime_sends_to_poll(). From then on, those before the frame's `polled_send` count as finished, and all
// of them while it has none.
uint64_t blocked_sends_to_poll(struct mpi_frame *frame, size_t first);

// Adds the ledger and the posted receives. A statement that is to prove anything starts with this.
void blocked_state_counts(struct statement *statement);
// Adds the call and its waits.
void blocked_state_call(struct statement *statement, const struct mpi_frame *frame);
