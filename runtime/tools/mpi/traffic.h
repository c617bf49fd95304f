// Counts of MPI calls by call site, and of point-to-point messages by peer and by size.
#pragma once

#include "runtime/core/hook.h"
#include "runtime/tools/mpi/state.h"

// Counts the call that the thread is making, and returns its row, which stays valid. Returns NULL for a call that a
// language binding makes only to help with another.
struct record_mpi_call *traffic_count_call(struct thread *thread, const struct mpi_function *function);
// A hook, without the lock or libc, for a function that needs nothing but to be counted. `function` is its struct
// mpi_function.
enum hook_action traffic_count_reading(struct thread *thread, void *function);
// `peer` is a world rank, or negative.
void traffic_count_message(int peer, uint64_t bytes);

// Appends the counts to the rank's record.
void traffic_write(void);
void traffic_zero(void);
