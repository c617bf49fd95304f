// Posts parcels, and collects them for the operations that they belong to.
#include "runtime/tools/mpi/exchange/parcels.h"

#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/far_sum.h"
#include "runtime/tools/mpi/exchange/payload.h"
#include "runtime/tools/mpi/exchange/trust.h"

// The key stands for one start of one operation.
struct parcel {
    struct note head;
    int64_t sender; // its rank in the communicator
};

struct delivery {
    VECTOR(struct parcel *) parcels;
};

static struct map deliveries; // by key

static struct delivery *delivery_for(uint64_t key)
{
    struct delivery *delivery = map_get_pointer(&deliveries, key);
    if (!delivery)
        map_put(&deliveries, key, (uint64_t)(delivery = xcalloc(1, sizeof *delivery)));
    return delivery;
}

void parcels_read(const struct note *note)
{
    *VECTOR_PUSH(&delivery_for(note->key)->parcels) = note_copy(note);
}

// ---- Sending

// With no sum to say how many have undefined bits, every sender posts a parcel.
static bool always_sends(const struct operation *operation)
{
    return collective_is_far(operation) && !far_sum_follows(operation);
}

// Libraries differ in which block goes where, if two neighbours are the same rank.
static bool has_ambiguous_blocks(const struct operation *operation)
{
    const struct comm *comm = operation->comm;
    enum mpi_action action = operation->function->action;
    for (int i = 0; action == ACTION_NEIGHBOR_ALLTOALL && i < comm->destination_count; i++)
        if (comm_neighbour_repeats(comm, SENT, i))
            return true;
    return action == ACTION_REDUCE_SCATTER && comm->is_inter;
}

bool parcels_can_carry(const struct operation *operation)
{
    const struct comm *comm = operation->comm;
    if (operation->is_partitioned)
        return operation->send.exists && comm->id && channel_is_near(operation->send.peer) && !comm->may_be_misnamed;
    return comm->reach.is_whole && channel_has(mpi.world.rank) && is_trusted(comm->id, TRAFFIC_COLLECTIVES) &&
           !has_ambiguous_blocks(operation);
}

static void post(const struct operation *operation, stack_id site, int rank)
{
    struct parcel parcel = {{.type = NOTE_PARCEL, .key = collective_key(operation)}, operation->comm->rank};
    if (!payload_is_empty())
        parcel.head.site = site_announce(rank, site, operation->function->name);
    if (!payload_is_empty() || collective_is_far(operation))
        payload_post(rank, &parcel.head, sizeof parcel);
}

// One block that goes to many ranks is captured once.
static void post_block(const struct operation *operation, stack_id site, int peer, struct piece *captured)
{
    // A rank that keeps its own block in place keeps its state too.
    const struct comm *comm = operation->comm;
    enum mpi_action action = operation->function->action;
    bool stays = !comm->is_inter && peer == comm->rank &&
                 (action == ACTION_BCAST || (operation->is_in_place && !operation->function->position[ARG_OP]));
    size_t next = 0;
    struct piece piece = stays ? (struct piece){0} : collective_piece(operation, SENT, peer, &next);
    if (piece.address != captured->address || piece.count != captured->count || piece.layout != captured->layout)
        payload_capture(operation, piece.layout ? &piece : NULL,
                        operation->reduces_whole_elements && piece.layout ? piece.layout->size : 1, 0);
    *captured = piece;
    post(operation, site, comm_world_rank(comm, peer));
}

void parcels_post(struct operation *operation, const struct mpi_frame *frame)
{
    const struct comm *comm = operation->comm;
    if (!operation->held_undefined.stack && !always_sends(operation))
        return;
    stack_id site = frame_stack(frame);
    struct piece captured = {.count = UINT64_MAX};
    for (int i = 0; collective_is_among_neighbours(operation) && i < comm->destination_count; i++)
        if (comm_neighbour_is_new(comm, SENT, i))
            post_block(operation, site, comm_neighbour(comm, SENT, i), &captured);
    struct rank_range peers = collective_peers(operation, SENT);
    for (int peer = peers.first; peer < peers.end; peer++)
        post_block(operation, site, peer, &captured);
}

void parcels_post_partition(struct operation *operation, const struct mpi_frame *frame, size_t partition)
{
    const struct piece *piece = &operation->pieces.items[partition];
    if (!operation->held_undefined.stack)
        return;
    payload_capture(operation, piece, 1, (int64_t)(partition * piece->count) * piece->layout->size);
    post(operation, frame_stack(frame), operation->send.peer);
}

// ---- Receiving

static bool is_complete(const struct operation *operation, const struct delivery *delivery)
{
    const struct comm *comm = operation->comm;
    struct rank_range peers = collective_peers(operation, RECEIVED);
    int sources = peers.end - peers.first;
    for (int i = 0; collective_is_among_neighbours(operation) && i < comm->source_count; i++)
        sources += comm_neighbour_is_new(comm, RECEIVED, i);
    uint64_t expected = always_sends(operation) ? (uint64_t)sources : operation->sum.senders;
    return !sources || delivery->parcels.count >= expected;
}

static void apply(const struct operation *operation, const struct parcel *parcel)
{
    bool is_applied = false;
    size_t next = 0;
    for (struct piece piece; (piece = collective_piece(operation, RECEIVED, (int)parcel->sender, &next)).layout;) {
        if (!piece.is_wild)
            payload_apply(&parcel->head, &piece, 0);
        is_applied = true;
    }
    if (!is_applied)
        payload_return(&parcel->head);
}

static void apply_to_partition(const struct operation *operation, const struct delivery *delivery, size_t partition)
{
    const struct piece *piece = &operation->pieces.items[partition];
    for (size_t i = 0; delivery && !piece->is_wild && i < delivery->parcels.count; i++)
        payload_apply(&delivery->parcels.items[i]->head, piece,
                      (int64_t)(partition * piece->count) * piece->layout->size);
}

// The program may change a partition that has arrived, so the end of the whole operation leaves it alone.
void parcels_partition_arrived(struct operation *operation, size_t partition)
{
    struct piece *piece = &operation->pieces.items[partition];
    if (!piece->has_arrived)
        apply_to_partition(operation, map_get_pointer(&deliveries, collective_key(operation)), partition);
    piece->has_arrived = true;
}

static void free_delivery(struct delivery *delivery)
{
    for (size_t i = 0; i < delivery->parcels.count; i++)
        free(delivery->parcels.items[i]);
    free(delivery->parcels.items);
    free(delivery);
}

bool parcels_settle(struct operation *operation, struct mpi_frame *frame)
{
    uint64_t key = collective_key(operation);
    bool is_in_step = operation->is_partitioned || is_trusted(operation->comm->id, TRAFFIC_COLLECTIVES);
    if (is_in_step && collective_is_far(operation) && !is_complete(operation, delivery_for(key)) &&
        exchange_wait(frame, SIDE_PROGRESS))
        return false;
    struct delivery *delivery = map_get_pointer(&deliveries, key);
    if (!delivery)
        return true;
    for (size_t i = 0; operation->is_partitioned && i < operation->pieces.count; i++)
        if (!operation->pieces.items[i].has_arrived)
            apply_to_partition(operation, delivery, i);
    for (size_t i = 0; !operation->is_partitioned && i < delivery->parcels.count; i++) {
        if (is_in_step)
            apply(operation, delivery->parcels.items[i]);
        else
            payload_return(&delivery->parcels.items[i]->head);
    }
    map_remove(&deliveries, key);
    free_delivery(delivery);
    return true;
}

void parcels_close(void)
{
    for (size_t i = 0; i < deliveries.capacity; i++) {
        struct delivery *delivery = (struct delivery *)deliveries.entries[i].value;
        for (size_t j = 0; delivery && j < delivery->parcels.count; j++)
            payload_return(&delivery->parcels.items[j]->head);
        if (delivery)
            free_delivery(delivery);
    }
    map_clear(&deliveries);
}
