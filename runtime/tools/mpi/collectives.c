// Which parts of its buffers a collective call reads and writes on this rank. Arguments that the standard calls
// insignificant here are never looked at.
#include "runtime/tools/mpi/operation.h"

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

// The block of the buffer that belongs to one peer.
static void add_block(struct mpi_frame *frame, struct side side, int index)
{
    const struct mpi_call *call = frame->call;
    int64_t count = call_argument(call, role_for(side, ARG_SENDCOUNT)), place = index * count, type;
    if (call_has(call, role_for(side, ARG_SENDDISPLS)) &&
        !(call_read(call, role_for(side, ARG_SENDCOUNTS), index, &count) && count > 0 &&
          call_read(call, role_for(side, ARG_SENDDISPLS), index, &place)))
        return;
    struct layout *layout = handle_argument(HANDLE_DATATYPE, call, role_for(side, ARG_SENDTYPE));
    if (layout) {
        place *= layout->extent;
    } else if (call_read(call, role_for(side, ARG_SENDTYPES), index, &type)) {
        struct handle *handle = handle_find(HANDLE_DATATYPE, type);
        layout = handle ? handle->layout : NULL;
    }
    operation_add(frame->operation, side.is_received, call_argument(call, side.buffer) + place, count, layout);
}

static void add_elements(struct mpi_frame *frame, struct side side, int64_t count)
{
    operation_add(frame->operation, side.is_received, call_argument(frame->call, side.buffer), count,
                  handle_argument(HANDLE_DATATYPE, frame->call, role_for(side, ARG_SENDTYPE)));
}

// The blocks of all peers but `skipped`, which may be NO_RANK.
static void add_blocks(struct mpi_frame *frame, struct side side, int skipped)
{
    int peers = frame->operation->comm->peer_count;
    if (skipped == NO_RANK && !call_has(frame->call, role_for(side, ARG_SENDDISPLS))) {
        add_elements(frame, side, peers * call_argument(frame->call, role_for(side, ARG_SENDCOUNT)));
        return;
    }
    for (int i = 0; i < peers; i++)
        if (i != skipped)
            add_block(frame, side, i);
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
    operation->is_in_place = is_root && call_argument(frame->call, one.buffer) == mpi.constants.in_place;

    if (!is_root || !(comm->is_inter || operation->is_in_place || action == ACTION_BCAST))
        add_block(frame, one, 0);
    if (!is_root)
        return;
    if (action == ACTION_REDUCE && operation->is_in_place)
        add_block(frame, sent_in_place, 0);
    if (action == ACTION_REDUCE || action == ACTION_BCAST)
        add_block(frame, many, 0);
    else
        add_blocks(frame, many, operation->is_in_place ? comm->rank : NO_RANK);
}

static void prepare_neighbours(struct mpi_frame *frame)
{
    const struct comm *comm = frame->operation->comm;
    bool sends_one_block = frame->function->action == ACTION_NEIGHBOR_ALLGATHER;
    for (int i = 0; i < comm->destination_count; i++) {
        if (comm->neighbours[comm->source_count + i] == mpi.constants.proc_null)
            continue;
        add_block(frame, sent, sends_one_block ? 0 : i);
        if (sends_one_block)
            break;
    }
    for (int i = 0; i < comm->source_count; i++)
        if (comm->neighbours[i] != mpi.constants.proc_null)
            add_block(frame, received, i);
}

static void prepare_reduce_scatter(struct mpi_frame *frame, struct side input)
{
    const struct comm *comm = frame->operation->comm;
    int64_t total = 0, own = 0;
    for (int i = 0; i < comm->size; i++) {
        int64_t count = call_argument(frame->call, ARG_RECVCOUNT);
        if (call_has(frame->call, ARG_RECVCOUNTS) && !call_read(frame->call, ARG_RECVCOUNTS, i, &count))
            return;
        total += count;
        if (i == comm->rank)
            own = count;
    }
    add_elements(frame, input, total);
    add_elements(frame, received, own);
}

void collective_prepare(struct mpi_frame *frame)
{
    struct operation *operation = frame_operation(frame);
    const struct comm *comm = operation->comm;
    if (!comm)
        return;
    operation->is_collective = true;
    operation->runs_user_op =
        call_has(frame->call, ARG_OP) && handle_find(HANDLE_OP, call_argument(frame->call, ARG_OP));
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
        add_block(frame, input, operation->is_in_place ? comm->rank : 0);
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
    case ACTION_EXSCAN:
        add_block(frame, input, 0);
        if (frame->function->action == ACTION_ALLREDUCE || comm->rank > 0)
            add_block(frame, received, 0);
        break;
    case ACTION_REDUCE_SCATTER:
        prepare_reduce_scatter(frame, input);
        break;
    default:
        break;
    }
}
