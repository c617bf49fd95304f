// A collective among far ranks is followed by a small one of the same shape. It tells each receiver how many parcels to
// wait for, and the latest clock among its senders.
#pragma once

#include "runtime/tools/mpi/operation.h"

// Whether the collective has one. That never depends on anything that only some of its ranks know.
bool far_sum_follows(const struct operation *operation);
// After the call that started the collective: asks for the side call.
void far_sum_start(struct operation *operation, struct mpi_frame *frame);
// As runtime_sum_finished().
void far_sum_finished(uint64_t key, const struct contribution *sum);
// Returns false, with a side call, while it is worth waiting for operation->sum.
bool far_sum_settle(const struct operation *operation, struct mpi_frame *frame);
