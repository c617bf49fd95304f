// The epochs that this rank has open on one window, and MpiRmaEpoch for a call that does not fit them. The checks come
// before a call and hold their finding. The notes come after it has succeeded.
#pragma once

#include "common/containers/map.h"
#include "runtime/tools/mpi/handles.h"

// Each stack is that of the call that opened the epoch, or 0 if none is open.
struct epochs {
    stack_id started_at, posted_at, all_locked_at;
    struct map locks; // stacks, by target rank
    uint64_t lock_count;
    stack_id last_locked_at;
    stack_id locks_renounced_at; // the call that gave the hint no_locks, or 0
    bool follows_fence;          // the last fence allows transfers
    stack_id fenced_transfer;    // the first transfer that the next fence must complete, or 0
};

enum epoch_kind { EPOCH_NONE, EPOCH_FENCE, EPOCH_START, EPOCH_LOCK };

// The access epoch that a transfer to that rank of the window's `comm` belongs to.
enum epoch_kind epochs_covering(const struct epochs *epochs, const struct comm *comm, int64_t target);

// `comm` is the window's, and the call's target is one of its ranks.
void epochs_check_transfer(const struct epochs *epochs, const struct comm *comm, struct mpi_frame *frame);
void epochs_note_transfer(struct epochs *epochs, const struct mpi_frame *frame);

// These cover MPI_Win_free too.
void epochs_check_synchronisation(const struct epochs *epochs, struct mpi_frame *frame);
void epochs_note_synchronisation(struct epochs *epochs, const struct mpi_frame *frame);

// After a call with ARG_HINTS.
void epochs_note_hints(struct epochs *epochs, const struct mpi_frame *frame);

void epochs_clear(struct epochs *epochs);
