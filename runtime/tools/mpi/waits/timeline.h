// --timeline=yes: when things happened, by the instruction clock. It has the rank's waits, the messages that it
// received, and *slices*: stretches between MPI calls, with the functions that ran in each. When a list is full it
// coarsens: the shorter waits go, every other message goes, and slices join in pairs.
#pragma once

#include "runtime/tools/mpi/state.h"

// The clock starts.
void timeline_start(struct thread *thread);
// Ends the slice if it is long enough, or if `is_due` and it holds anything. `instructions` are the rank's own so far.
void timeline_cut(struct thread *thread, uint64_t clock, uint64_t instructions, bool is_due);
// The frame's call moves the clock from there to frame->latest.
void timeline_wait(const struct mpi_frame *frame, uint64_t clock, uint64_t instructions);
void timeline_message(struct record_timeline_message message);

void timeline_write(void);
void timeline_zero(void);
