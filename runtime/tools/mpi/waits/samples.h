// Samples of what a rank ran between its MPI calls. A report lays a waiting rank's beside the late rank's, which tells
// what the late one did beyond it, even if another rank is late each time.
//
// That needs both ranks to sample the same time, with no word between them. So a *burst* of samples starts whenever the
// clock passes a multiple of a power of two. The period grows with the clock, which bounds the memory, and with the
// number of calling contexts, which bounds the time. Ranks with different periods still share the longer one's bursts.
#pragma once

#include "runtime/tools/mpi/state.h"

// The clock starts.
void samples_start(struct thread *thread);
// After every call. `so_far` has the clock as its end, all the rank's instructions, and the call's wait if it had one.
void samples_call_ends(struct thread *thread, const struct record_sample *so_far);

void samples_write(void);
void samples_zero(void);
