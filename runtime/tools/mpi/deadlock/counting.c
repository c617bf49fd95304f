// What each MPI call adds to the ledger. Where a call leaves it open whether a message was sent or received, the
// ledger gets a doubtful message, and where even that is too little, the rank has lost count for good.
#include "runtime/tools/mpi/deadlock/counting.h"

#include <string.h>

#include "runtime/tools/mpi/requests.h"
#include "runtime/tools/mpi/windows/windows.h"

// ---- Messages

// Partitioned messages match only each other, and once for all.
static bool is_counted(const struct operation *operation, const struct leg *leg)
{
    return leg->exists && leg->peer != NO_RANK && !operation->is_partitioned;
}

static bool has_same_envelope(const struct operation *send, const struct operation *other)
{
    return other && other->send.exists && other->comm->identity == send->comm->identity &&
           other->send.peer == send->send.peer && other->send.tag == send->send.tag;
}

uint64_t counting_overlapping_sends(const struct operation *operation, const struct mpi_frame *own)
{
    uint64_t count = 0;
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        const struct mpi_frame *frame = thread->frame;
        if (!frame || frame == own)
            continue;
        if (frame->function->action == ACTION_START)
            for (size_t i = 0; i < frame->handles.count; i++)
                count += has_same_envelope(operation, requests_operation(frame, i));
        else
            count += has_same_envelope(operation, frame->operation);
    }
    return count;
}

void counting_note_order(struct operation *operation, const struct mpi_frame *frame)
{
    operation->poster = frame->thread->number;
    if (!is_counted(operation, &operation->send))
        return;
    operation->sends_before = ledger_sent(&mpi.ledger, leg_envelope(operation, &operation->send));
    if (mpi.world.has_concurrent_calls)
        operation->sends_before -= counting_overlapping_sends(operation, frame);
}

void counting_post(struct operation *operation)
{
    operation->is_cancelled = false;
    if (is_counted(operation, &operation->send))
        ledger_count_send(&mpi.ledger, leg_envelope(operation, &operation->send));
    bool only_looks = operation->function->action == ACTION_PROBE && !(operation->function->traits & TRAIT_MATCHES);
    operation->takes_a_message = is_counted(operation, &operation->receive) && !only_looks;
}

void counting_finish(struct operation *operation, const struct arrival *arrival)
{
    if (!operation->takes_a_message)
        return;
    operation->takes_a_message = false;
    if (arrival && arrival->is_cancelled)
        return;
    struct envelope envelope = leg_envelope(operation, &operation->receive);
    if (arrival && envelope.peer == ANY_RANK)
        envelope.peer = comm_world_rank(operation->comm, arrival->source);
    if (arrival && envelope.tag == ANY_TAG)
        envelope.tag = arrival->tag;
    if (arrival && envelope.peer >= 0 && envelope.tag >= 0)
        ledger_count_receive(&mpi.ledger, envelope);
    else
        mpi.ledger.doubtful_messages++;
}

void counting_cancel(struct mpi_frame *frame)
{
    requests_begin(frame);
    struct operation *operation = requests_operation(frame, 0);
    if (!operation || !operation->is_active || operation->is_cancelled)
        return;
    operation->is_cancelled = true;
    mpi.ledger.doubtful_messages += operation->send.exists;
}

// ---- Collectives

// The same for a function's MPIX_ and large-count forms, which match it.
static uint32_t hash_function(const char *name)
{
    name += strcspn(name, "_");
    size_t length = strlen(name);
    return (uint32_t)hash_bytes(name, length > 2 && !strcmp(name + length - 2, "_c") ? length - 2 : length);
}

// The size that every rank must give, or -1. Only the arguments that count on this rank are looked at.
static int64_t block_bytes(const struct mpi_call *call, bool is_root)
{
    enum mpi_action action = call->function->action;
    if (call_has(call, ARG_SENDCOUNTS) || call_has(call, ARG_RECVCOUNTS) || action == ACTION_NEIGHBOR_ALLGATHER ||
        action == ACTION_NEIGHBOR_ALLTOALL)
        return -1;
    bool is_sent = action == (is_root ? ACTION_SCATTER : ACTION_GATHER);
    const struct layout *layout = handle_argument(HANDLE_DATATYPE, call, is_sent ? ARG_SENDTYPE : ARG_RECVTYPE);
    return layout ? (int64_t)((uint64_t)call_argument(call, is_sent ? ARG_SENDCOUNT : ARG_RECVCOUNT) * layout->size)
                  : -1;
}

static void enter_collective(const struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    struct comm *comm = operation->comm;
    operation->sequence = ++comm->collectives;
    operation->form = (struct collective_form){hash_function(frame->function->name), NO_RANK, -1};
    if (!comm->is_inter) {
        int64_t root = call_has(frame->call, ARG_ROOT) ? call_argument(frame->call, ARG_ROOT) : NO_RANK;
        operation->form.root = comm_world_rank(comm, root);
        operation->form.block_bytes = block_bytes(frame->call, root == comm->rank);
    }
    ledger_enter_collective(comm->account, operation->sequence, operation->form);
}

// ---- Epochs of MPI_Win_post, MPI_Win_start, MPI_Win_complete and MPI_Win_wait

static void count_epoch(const struct comm *comm, const rank_list *peers, int tag,
                        void (*count)(struct ledger *ledger, struct envelope envelope))
{
    for (size_t i = 0; i < peers->count; i++)
        count(&mpi.ledger, (struct envelope){comm->identity, peers->items[i], tag});
}

static void open_epoch(rank_list *peers, const struct mpi_frame *frame)
{
    const rank_list *group = handle_argument(HANDLE_GROUP, frame->call, ARG_GROUP);
    peers->count = 0;
    for (size_t i = 0; group && i < group->count; i++)
        if (group->items[i] >= 0)
            *VECTOR_PUSH(peers) = group->items[i];
    if (!group)
        mpi.has_lost_count = true;
}

static void window_call_succeeded(const struct mpi_frame *frame, struct comm *comm)
{
    enum mpi_action action = frame->function->action;
    if (action == ACTION_EXPOSE) {
        open_epoch(&comm->epoch_origins, frame);
        count_epoch(comm, &comm->epoch_origins, EPOCH_TAG_POST, ledger_count_send);
    } else if (action == ACTION_ACCESS && call_has(frame->call, ARG_GROUP)) {
        open_epoch(&comm->epoch_targets, frame);
    } else if (action == ACTION_ACCESS_END) {
        count_epoch(comm, &comm->epoch_targets, EPOCH_TAG_POST, ledger_count_receive);
        comm->epoch_targets.count = 0;
    } else if (action == ACTION_EXPOSURE_END) {
        count_epoch(comm, &comm->epoch_origins, EPOCH_TAG_COMPLETE, ledger_count_receive);
        comm->epoch_origins.count = 0;
    }
}

// ---- Calls

void counting_call_begins(struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    if (frame->function->traits & TRAIT_UNLISTED)
        mpi.has_lost_count = true;
    if (!operation || !operation->comm)
        return;
    if (operation->is_collective) {
        enter_collective(frame);
    } else if (frame->function->action == ACTION_ACCESS_END) {
        count_epoch(operation->comm, &operation->comm->epoch_targets, EPOCH_TAG_COMPLETE, ledger_count_send);
    } else if (!operation->is_persistent) {
        counting_note_order(operation, frame);
        counting_post(operation);
    }
}

void counting_call_succeeded(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    struct operation *operation = frame->operation;
    bool is_epoch_call = call->function->action >= ACTION_EXPOSE && call->function->action <= ACTION_EXPOSURE_END;
    if (!is_epoch_call && (!operation || !operation->takes_a_message || call_has(call, ARG_NEWREQUEST)))
        return;
    int64_t has_happened = true;
    call_read(call, ARG_FLAG, 0, &has_happened);
    struct comm *window = is_epoch_call ? window_comm(frame) : NULL;
    if (window && has_happened)
        window_call_succeeded(frame, window);
    else if (!is_epoch_call)
        counting_finish(operation, has_happened ? &call->arrival : &(struct arrival){.is_cancelled = true});
}

void counting_call_failed(const struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    enum mpi_action action = frame->function->action;
    if (frame->function->position[ARG_REQUESTS] || (action >= ACTION_EXPOSE && action <= ACTION_EXPOSURE_END) ||
        (operation && (operation->is_collective || operation->send.exists || operation->receive.exists)))
        mpi.has_lost_count = true;
}
