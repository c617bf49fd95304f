// Communicators: their members, their neighbours and where they come from.
#include <stdlib.h>

#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/operation.h"

// A sum, since the two sides of an intercommunicator see its groups in opposite orders.
uint64_t comm_members_hash(const struct comm *comm)
{
    uint64_t members = ledger_hash(hash_bytes(comm->world_ranks, comm->peer_count * sizeof(int)), 0);
    if (comm->is_inter)
        members += ledger_hash(hash_bytes(comm->world_ranks + comm->peer_count, comm->size * sizeof(int)), 0);
    return members;
}

int comm_neighbour(const struct comm *comm, enum direction direction, int index)
{
    int rank = comm->neighbours[(direction == SENT ? comm->source_count : 0) + index];
    return rank >= 0 && rank < comm->peer_count ? rank : NO_RANK;
}

static bool is_neighbour_among(const struct comm *comm, enum direction direction, int index, int first, int end)
{
    while (first < end && comm_neighbour(comm, direction, first) != comm_neighbour(comm, direction, index))
        first++;
    return first < end;
}

bool comm_neighbour_is_new(const struct comm *comm, enum direction direction, int index)
{
    return comm_neighbour(comm, direction, index) != NO_RANK && !is_neighbour_among(comm, direction, index, 0, index);
}

bool comm_neighbour_repeats(const struct comm *comm, enum direction direction, int index)
{
    int count = direction == SENT ? comm->destination_count : comm->source_count;
    return comm_neighbour(comm, direction, index) != NO_RANK &&
           (is_neighbour_among(comm, direction, index, 0, index) ||
            is_neighbour_among(comm, direction, index, index + 1, count));
}

struct comm *comm_make(const struct comm_facts *facts, struct lineage lineage)
{
    struct comm *comm = xmalloc(sizeof *comm);
    *comm = (struct comm){.references = 1,
                          .rank = facts->rank,
                          .size = facts->size,
                          .peer_count = facts->peer_count,
                          .is_inter = facts->is_inter,
                          .source_count = facts->source_count,
                          .destination_count = facts->destination_count,
                          .neighbours = xcalloc((size_t)facts->source_count + facts->destination_count, sizeof(int))};
    comm->world_ranks = xcalloc(comm_member_count(comm), sizeof(int));
    for (int i = 0; i < comm_member_count(comm); i++)
        comm->world_ranks[i] = facts->world_ranks[i] < 0 ? NO_RANK : facts->world_ranks[i];
    for (int i = 0; i < facts->source_count; i++)
        comm->neighbours[i] = facts->sources[i];
    for (int i = 0; i < facts->destination_count; i++)
        comm->neighbours[facts->source_count + i] = facts->destinations[i];
    comm->identity = ledger_hash(ledger_hash(lineage.parent, lineage.sequence), comm_members_hash(comm));
    comm->account = ledger_open(&mpi.ledger, comm->identity, lineage.may_repeat);
    return comm;
}

struct lineage comm_lineage(const struct operation *collective)
{
    return (struct lineage){collective->comm->identity, collective->sequence, collective->comm->account->may_repeat};
}

struct comm *comm_duplicate(const struct mpi_frame *frame)
{
    const struct comm *original = frame->operation->comm;
    struct comm *comm =
        comm_make(&(struct comm_facts){original->rank, original->size, original->peer_count, original->is_inter,
                                       original->world_ranks, original->source_count, original->destination_count,
                                       original->neighbours, original->neighbours + original->source_count},
                  comm_lineage(frame->operation));
    if (original->id)
        trust_name_comm(comm, frame);
    return comm;
}

struct comm *comm_retain(struct comm *comm)
{
    comm->references++;
    return comm;
}

void comm_release(struct comm *comm)
{
    if (!comm || --comm->references)
        return;
    ledger_close(&mpi.ledger, comm->account);
    free(comm->epoch_origins.items);
    free(comm->epoch_targets.items);
    map_clear(&comm->told_distrust);
    map_clear(&comm->partitioned_counts);
    free(comm->world_ranks);
    free(comm->neighbours);
    free(comm);
}
