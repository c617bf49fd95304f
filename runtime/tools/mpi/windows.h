// One-sided communication: origin buffers are pending until a synchronisation, and window memory becomes defined
// where peers write it.
#pragma once

#include "runtime/tools/mpi/operation.h"

struct window;

// NULL is allowed.
void window_free(struct window *window);

// Around the calls with the matching actions; the ends only after success.
void window_create_begin(struct mpi_frame *frame);
void window_create_end(struct mpi_frame *frame);
void window_check_memory(struct mpi_frame *frame);
void window_query_end(struct mpi_frame *frame);
void window_attach_end(struct mpi_frame *frame);
void window_detach_end(struct mpi_frame *frame);
void one_sided_begin(struct mpi_frame *frame);
void one_sided_end(struct mpi_frame *frame);
void window_synchronise_begin(struct mpi_frame *frame);
void window_synchronise_end(struct mpi_frame *frame);

// The communicator that only the call's window has, or NULL.
struct comm *window_comm(const struct mpi_frame *frame);

// After every MPI call, because any of them may be how the program learns that a peer has written.
void windows_take_notes(void);
