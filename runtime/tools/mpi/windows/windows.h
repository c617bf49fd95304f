// One-sided communication: origin buffers are pending until a synchronisation.
#pragma once

#include "runtime/tools/mpi/misuse/epochs.h"
#include "runtime/tools/mpi/operation.h"

struct region_of_window {
    uint64_t start, end;
    uint64_t block; // the heap block that it has pinned, or 0
    struct local_scope scope;
    stack_id exposed_at;
};

struct window {
    struct comm *comm; // its own
    uint64_t base;     // 0 in a dynamic window, whose displacements are addresses
    int64_t unit;
    VECTOR(struct region_of_window) regions;
    struct extent detached; // around all the regions that it has had and lost
    struct epochs epochs;
    VECTOR(struct operation *) operations;
    struct map lone_sends; // the operations that only read one buffer, by a hash of it and their target
    // This rank learns of every byte that a peer writes. Otherwise any may have been written, so all are defined when
    // they are exposed and at each active synchronisation.
    bool is_exact;
    struct window_notes *notes; // see remote_access.h; NULL without the channel
    struct window_copy *copy;   // see nostore.h; NULL if the assertion cannot be judged

    bool is_shared;
    struct extent segment; // of all its ranks' memory
    struct shared_shadow *shared_shadow;
};

void window_define_all(const struct window *window);
// The first byte from that address on that the window does not expose.
uint64_t window_exposed_until(const struct window *window, uint64_t address);

// NULL is allowed.
void window_free(struct window *window);

// Around the calls with the matching actions; the ends only after success, and the last only after a failure.
void window_create_begin(struct mpi_frame *frame);
void window_create_end(struct mpi_frame *frame);
void window_local_call_end(struct mpi_frame *frame);
void window_attach_begin(struct mpi_frame *frame);
void window_attach_end(struct mpi_frame *frame);
void window_detach_begin(struct mpi_frame *frame);
void window_detach_end(struct mpi_frame *frame);
void one_sided_begin(struct mpi_frame *frame);
void one_sided_end(struct mpi_frame *frame);
void window_synchronise_begin(struct mpi_frame *frame);
void window_synchronise_end(struct mpi_frame *frame);
void window_sync_end(struct mpi_frame *frame);
void window_epoch_failed(struct mpi_frame *frame);

// The communicator that only the call's window has, or NULL.
struct comm *window_comm(const struct mpi_frame *frame);
