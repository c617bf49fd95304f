// MpiCollectiveMismatch: whether the ranks of a collective agree on it.
//
// Before the real call each rank describes it to the next in a ring, and compares whenever it has both that and its
// own. So a mismatch is named even if the call hangs or aborts, no rank waits, and the work does not grow with the
// ranks. Where blocks may differ from rank to rank, each is described to its receiver too.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/operation.h"

// The call is a collective and has its sequence number. Returns false if the library is sure to refuse it.
bool agreement_describe(struct mpi_frame *frame);
// Whether a mismatch has been reported for the operation.
bool agreement_has_failed(const struct operation *operation);

// For NOTE_DESCRIPTION and NOTE_DESCRIPTION_RETURNED.
void agreement_read(const struct note *note);
// This rank makes no more collectives; and after that, every note has arrived.
void agreement_begin_closing(void);
void agreement_close(void);
