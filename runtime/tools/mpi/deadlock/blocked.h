// What this rank's calls wait for, as a statement. Any thread, with the lock held.
#pragma once

#include "runtime/tools/mpi/deadlock/statement.h"
#include "runtime/tools/mpi/state.h"

// Adds the ledger and the posted receives. A statement that is to prove anything starts with this.
void blocked_state_counts(struct statement *statement);
// Adds the call and its waits.
void blocked_state_call(struct statement *statement, const struct mpi_frame *frame);
