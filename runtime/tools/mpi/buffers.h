// An operation's buffers in shadow memory. Functions take a range of its pieces, which it has only when memory is
// checked.
#pragma once

#include "runtime/services/variables/variables.h"
#include "runtime/tools/mpi/operation.h"

// ---- buffers.c

// Reports what is wrong with handing them to the library now, at the thread's MPI call. Undefined data that takes its
// state along is held in the operation instead.
void buffers_check(struct thread *thread, struct operation *operation, size_t first, size_t count);
// `thread` may be NULL.
void buffers_report(struct thread *thread, const struct buffer_fault *fault);
// The first `bytes` of the received ones have arrived.
void buffers_define(const struct operation *operation, size_t first, size_t count, uint64_t bytes);
// Plain memory that the call uses, such as an array of statuses.
void buffers_check_range(struct mpi_frame *frame, const char *what, uint64_t start, uint64_t size);

// ---- declared.c

// Reports a piece that does not fit the declared size or type of its variable. Returns false if it is too long.
bool declared_check(struct thread *thread, const struct operation *operation, const struct piece *piece);
// Likewise for the size of plain memory. `what` begins the headline.
bool declared_check_range(struct mpi_frame *frame, const char *what, uint64_t start, uint64_t size);

// ---- declared_types.c

// For a piece that lies within that room; and for one that lies in none.
void declared_check_type(struct thread *thread, const struct operation *operation, const struct piece *piece,
                         const struct room *room);
void declared_check_heap_type(struct thread *thread, const struct operation *operation, const struct piece *piece);

// ---- pending.c

// The program may not write them, nor read the received ones, until they are unmarked.
void pending_mark(struct operation *operation, size_t first, size_t count);
void pending_unmark(struct operation *operation, size_t first, size_t count);
// The newest operation that has marked the byte, or NULL.
struct operation *pending_owner(uint64_t address);
// For memcheck_pending_owner; takes the lock itself.
stack_id pending_posted_at(uint64_t address);

// The program's reduction function is about to run on the buffers of unfinished operations, so their marks are off
// until the frame's call ends.
void pending_lift_for_reduction(struct mpi_frame *frame);
void pending_restore(struct mpi_frame *frame);

// ---- own_block.c, for an operation that has one

void own_block_save(struct operation *operation);
void own_block_restore(const struct operation *operation);

// ---- packing.c

// MPI_Pack and MPI_Unpack copy definedness with the data.
void packing_begin(struct mpi_frame *frame);
void packing_end(struct mpi_frame *frame);
