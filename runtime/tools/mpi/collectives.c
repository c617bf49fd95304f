// Which parts of its buffers a collective call reads and writes on this rank. Arguments that the standard calls
// insignificant here are never looked at.
#include "runtime/tools/mpi/collectives.h"

// One of the call's two buffers, and the direction in which its blocks travel.
struct side {
    enum mpi_role buffer;
    bool is_received;
};

static const struct side sent = {ARG_SENDBUF, false}, received = {ARG_RECVBUF, true};
static const struct side sent_in_place = {ARG_RECVBUF, false};

static enum mpi_role role_for(struct side side, enum mpi_role send_role)
{
    return send_role - ARG_SENDBUF + side.buffer;
}

static struct block block_of(const struct mpi_call *call, struct side side, int index)
{
    int64_t count = call_argument(call, role_for(side, ARG_SENDCOUNT)), place = index * count, type;
    if (call_has(call, role_for(side, ARG_SENDCOUNTS)) &&
        !call_read(call, role_for(side, ARG_SENDCOUNTS), index, &count))
        count = -1;
    if (count > 0 && call_has(call, role_for(side, ARG_SENDDISPLS)) &&
        !call_read(call, role_for(side, ARG_SENDDISPLS), index, &place))
        count = -1;
    struct layout *layout = handle_argument(HANDLE_DATATYPE, call, role_for(side, ARG_SENDTYPE));
    if (layout) {
        place *= layout->extent;
    } else if (count > 0 && call_read(call, role_for(side, ARG_SENDTYPES), index, &type)) {
        struct handle *handle = handle_find(HANDLE_DATATYPE, type);
        layout = handle ? handle->layout : NULL;
    }
    return (struct block){call_argument(call, side.buffer) + place, count, layout};
}

struct block collective_block(const struct mpi_frame *frame, enum direction direction, int index)
{
    struct side input =
        frame->operation->is_in_place && frame->function->action != ACTION_SCATTER ? sent_in_place : sent;
    return block_of(frame->call, direction == RECEIVED ? received : input, index);
}

static void add_piece(struct operation *operation, struct side side, struct block block, int peer)
{
    size_t count_before = operation->pieces.count;
    operation_add(operation, side.is_received, block.address, block.count, block.layout);
    if (operation->pieces.count > count_before)
        operation->pieces.items[count_before].peer = peer;
}

static void add_block(struct mpi_frame *frame, struct side side, int index, int peer)
{
    add_piece(frame->operation, side, block_of(frame->call, side, index), peer);
}

// `count` elements from the element `first` on.
static void add_elements(struct mpi_frame *frame, struct side side, int64_t first, int64_t count, int peer)
{
    struct layout *layout = handle_argument(HANDLE_DATATYPE, frame->call, role_for(side, ARG_SENDTYPE));
    uint64_t address = call_argument(frame->call, side.buffer) + (layout ? first * layout->extent : 0);
    add_piece(frame->operation, side, (struct block){address, count, layout}, peer);
}

// The blocks of all peers but `skipped`, which may be NO_RANK.
static void add_blocks(struct mpi_frame *frame, struct side side, int skipped)
{
    int peers = frame->operation->comm->peer_count;
    if (skipped == NO_RANK && !call_has(frame->call, role_for(side, ARG_SENDDISPLS))) {
        add_elements(frame, side, 0, peers * call_argument(frame->call, role_for(side, ARG_SENDCOUNT)), EACH_PEER);
        return;
    }
    for (int i = 0; i < peers; i++)
        if (i != skipped)
            add_block(frame, side, i, i);
}

// Gather, scatter and their kin: `many` is the side of which only the root has a block for each rank.
static void prepare_rooted(struct mpi_frame *frame, struct side many)
{
    struct operation *operation = frame->operation;
    const struct comm *comm = operation->comm;
    enum mpi_action action = frame->function->action;
    int64_t root = call_argument(frame->call, ARG_ROOT);
    operation->target = (int)root;
    bool is_root = root == (comm->is_inter ? mpi.constants.root : comm->rank);
    if (!is_root && (root < 0 || root >= comm->peer_count))
        return;
    struct side one = many.is_received ? sent : received;
    operation->is_in_place =
        is_root && action != ACTION_BCAST && call_argument(frame->call, one.buffer) == mpi.constants.in_place;

    if (!is_root || !(comm->is_inter || operation->is_in_place || action == ACTION_BCAST))
        add_block(frame, one, 0, ALL_PEERS);
    if (!is_root)
        return;
    if (action == ACTION_REDUCE && operation->is_in_place)
        add_block(frame, sent_in_place, 0, ALL_PEERS);
    if (action == ACTION_REDUCE || action == ACTION_BCAST)
        add_block(frame, many, 0, ALL_PEERS);
    else
        add_blocks(frame, many, operation->is_in_place ? comm->rank : NO_RANK);
}

static void prepare_neighbours(struct mpi_frame *frame)
{
    const struct comm *comm = frame->operation->comm;
    bool sends_one_block = frame->function->action == ACTION_NEIGHBOR_ALLGATHER;
    for (int i = 0; i < comm->destination_count; i++) {
        if (comm_neighbour(comm, SENT, i) == NO_RANK)
            continue;
        add_block(frame, sent, sends_one_block ? 0 : i, sends_one_block ? ALL_PEERS : comm_neighbour(comm, SENT, i));
        if (sends_one_block)
            break;
    }
    for (int i = 0; i < comm->source_count; i++)
        if (comm_neighbour(comm, RECEIVED, i) != NO_RANK)
            add_block(frame, received, i, comm_neighbour(comm, RECEIVED, i));
}

// On an intercommunicator the counts are those of the own group, and say nothing of where the input goes.
static void prepare_reduce_scatter(struct mpi_frame *frame, struct side input)
{
    const struct comm *comm = frame->operation->comm;
    bool has_counts = call_has(frame->call, ARG_RECVCOUNTS);
    int64_t own = block_of(frame->call, received, comm->rank).count, first = 0;
    if (!has_counts)
        add_elements(frame, input, 0, own * comm->size, comm->is_inter ? ALL_PEERS : EACH_PEER);
    for (int i = 0; has_counts && i < comm->size; i++) {
        int64_t count = block_of(frame->call, received, i).count;
        if (count < 0)
            return;
        add_elements(frame, input, first, count, i);
        first += count;
    }
    add_elements(frame, received, 0, own, ALL_PEERS);
}

static void keep_own_block(struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    enum mpi_action action = frame->function->action;
    bool is_kept = action == ACTION_BCAST
                       ? operation->target == operation->comm->rank
                       : operation->is_in_place &&
                             (action == ACTION_GATHER || action == ACTION_ALLGATHER || action == ACTION_ALLTOALL);
    if (!is_kept || operation->comm->is_inter || !mpi.checks_memory)
        return;
    struct block block = block_of(frame->call, received, action == ACTION_BCAST ? 0 : operation->comm->rank);
    if (block.layout && block.count > 0)
        operation->own_block =
            (struct piece){.address = block.address, .count = block.count, .layout = layout_retain(block.layout)};
}

int collective_reduction(const struct mpi_call *call)
{
    if (!call_has(call, ARG_OP))
        return NO_REDUCTION;
    for (int i = 0; i < REDUCTION_COUNT; i++)
        if (call_argument(call, ARG_OP) == mpi.constants.reductions[i])
            return i;
    return handle_find(HANDLE_OP, call_argument(call, ARG_OP)) ? USERS_REDUCTION : NO_REDUCTION;
}

void collective_prepare(struct mpi_frame *frame)
{
    struct operation *operation = frame_operation(frame);
    const struct comm *comm = operation->comm;
    if (!comm)
        return;
    operation->is_collective = true;
    int reduction = collective_reduction(frame->call);
    operation->runs_user_op = reduction == USERS_REDUCTION;
    // A function of the program may leave parts of an element alone, such as its padding.
    operation->reduces_whole_elements = reduction >= BITWISE_REDUCTION_COUNT && !operation->runs_user_op;
    operation->is_in_place = call_argument(frame->call, ARG_SENDBUF) == mpi.constants.in_place;
    struct side input = operation->is_in_place ? sent_in_place : sent;

    switch (frame->function->action) {
    case ACTION_BCAST:
    case ACTION_SCATTER:
        prepare_rooted(frame, sent);
        break;
    case ACTION_GATHER:
    case ACTION_REDUCE:
        prepare_rooted(frame, received);
        break;
    case ACTION_ALLGATHER:
        add_block(frame, input, operation->is_in_place ? comm->rank : 0, ALL_PEERS);
        add_blocks(frame, received, operation->is_in_place ? comm->rank : NO_RANK);
        break;
    case ACTION_ALLTOALL:
        add_blocks(frame, input, operation->is_in_place ? comm->rank : NO_RANK);
        add_blocks(frame, received, operation->is_in_place ? comm->rank : NO_RANK);
        break;
    case ACTION_NEIGHBOR_ALLGATHER:
    case ACTION_NEIGHBOR_ALLTOALL:
        prepare_neighbours(frame);
        break;
    case ACTION_ALLREDUCE:
    case ACTION_SCAN:
    case ACTION_EXSCAN:
        add_block(frame, input, 0, ALL_PEERS);
        if (frame->function->action != ACTION_EXSCAN || comm->rank > 0)
            add_block(frame, received, 0, ALL_PEERS);
        break;
    case ACTION_REDUCE_SCATTER:
        prepare_reduce_scatter(frame, input);
        break;
    default:
        break;
    }
    keep_own_block(frame);
}

struct rank_range collective_peers(const struct operation *operation, enum direction direction)
{
    const struct comm *comm = operation->comm;
    enum mpi_action action = operation->function->action;
    struct rank_range all = {0, comm->peer_count}, none = {0, 0};
    if (collective_is_among_neighbours(operation))
        return none;
    if (action == ACTION_SCAN || action == ACTION_EXSCAN)
        return direction == SENT ? (struct rank_range){comm->rank + (action == ACTION_EXSCAN), comm->peer_count}
                                 : (struct rank_range){0, comm->rank + (action == ACTION_SCAN)};
    if (!operation->function->position[ARG_ROOT])
        return all;
    int root = operation->target;
    enum direction roots_direction = action == ACTION_BCAST || action == ACTION_SCATTER ? SENT : RECEIVED;
    if (direction == roots_direction)
        return root == (comm->is_inter ? mpi.constants.root : comm->rank) ? all : none;
    return root >= 0 && root < comm->peer_count ? (struct rank_range){root, root + 1} : none;
}

struct piece collective_piece(const struct operation *operation, enum direction direction, int peer, size_t *next)
{
    while (*next < operation->pieces.count) {
        struct piece piece = operation->pieces.items[(*next)++];
        if (piece.is_received != (direction == RECEIVED) || (piece.peer >= 0 && piece.peer != peer))
            continue;
        if (piece.peer == EACH_PEER) {
            piece.count /= operation->comm->peer_count;
            piece.address += peer * piece.count * piece.layout->extent;
        }
        return piece;
    }
    return (struct piece){0};
}
