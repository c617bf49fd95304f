// The data flow of a collective call: which blocks this rank sends and receives, and with whom. Ranks are the
// communicator's.
#pragma once

#include "runtime/tools/mpi/operation.h"

// Fills in the frame's operation from the arguments.
void collective_prepare(struct mpi_frame *frame);

static inline bool collective_has_data(const struct operation *operation)
{
    return operation->function->action >= ACTION_BCAST && operation->function->action <= ACTION_REDUCE_SCATTER;
}

static inline bool collective_is_among_neighbours(const struct operation *operation)
{
    enum mpi_action action = operation->function->action;
    return action == ACTION_NEIGHBOR_ALLGATHER || action == ACTION_NEIGHBOR_ALLTOALL;
}

// All its ranks have the channel between ranks, and some are on another host.
static inline bool collective_is_far(const struct operation *operation)
{
    const struct comm *comm = operation->comm;
    return operation->is_collective && comm->id && comm->reach.is_whole && !comm->reach.is_near;
}

// Stands for one start of the operation, on all its ranks. It is not 0.
static inline uint64_t collective_key(const struct operation *operation)
{
    return ledger_hash(ledger_hash(operation->comm->id, operation->sequence), operation->start_count) | 1;
}

struct rank_range {
    int first, end;
};

// The ranks that this one's data reaches, or whose data reaches it. None among neighbours.
struct rank_range collective_peers(const struct operation *operation, enum direction direction);

struct block {
    uint64_t address;
    int64_t count;         // negative if it cannot be read
    struct layout *layout; // NULL if the type is not known
};

// As the arguments give it for a rank, or for a neighbour's index. They must be significant on this rank.
struct block collective_block(const struct mpi_frame *frame, enum direction direction, int index);
// The next piece from *next on that goes to a rank or comes from it. Its layout is NULL if there is none.
struct piece collective_piece(const struct operation *operation, enum direction direction, int peer, size_t *next);

enum { NO_REDUCTION = -1, USERS_REDUCTION = REDUCTION_COUNT };

// The place in REDUCTIONS of the call's operation, or one of those.
int collective_reduction(const struct mpi_call *call);
