// Whether this rank is blocked in MPI, and on what. Any thread, with the lock held.
#pragma once

#include "runtime/tools/mpi/state.h"
#include "runtime/tools/mpi/wait_graph.h"

typedef VECTOR(struct wait) wait_list;

// True if some thread is in a call that waits for other ranks, and no other thread could make the call that frees
// it. *activity changes whenever a thread of the program moves on.
bool blocked_now(uint64_t *activity);
bool blocked_in(const struct frame *frame);

// The waits of one blocked call, or with NULL those of all, and the rank's other unfinished operations. The result
// points into `waits`, whose items the caller frees.
struct blocked_rank blocked_describe(const struct frame *only, wait_list *waits);

// That much data is on its way in a transfer that the list of waits will not show.
void blocked_note_unseen_transfer(uint64_t bytes);

// Tool callbacks, which need no lock.
void blocked_syscall_before(struct thread *thread, const struct syscall *call);
void blocked_syscall_after(struct thread *thread, const struct syscall *call, long result);
