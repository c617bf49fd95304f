// Reads the threads' calls and the unfinished operations as a list of waits.
#include "runtime/tools/mpi/deadlock/blocked.h"

#include "runtime/tools/mpi/deadlock/counting.h"
#include "runtime/tools/mpi/requests.h"

// Only the receives that one thread has posted one at a time are in a known order. A cancelled one may take no message.
static void add_receive(struct statement *statement, struct operation *operation)
{
    if (!operation || !operation->takes_a_message)
        return;
    bool is_in_order = !operation->is_persistent && !operation->is_cancelled;
    operation->queue_position =
        statement_add_receive(statement, leg_envelope(operation, &operation->receive),
                              is_in_order ? ledger_hash((uint64_t)operation->comm, operation->poster) : 0);
}

void blocked_state_counts(struct statement *statement)
{
    statement_add_ledger(statement, &mpi.ledger);
    struct operation *oldest = active_operations;
    while (oldest && oldest->older)
        oldest = oldest->older;
    for (struct operation *operation = oldest; operation; operation = operation->newer)
        add_receive(statement, operation);
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next)
        for (const struct mpi_frame *frame = thread->frame; frame; frame = frame->outer)
            add_receive(statement, frame->operation);
}

static bool is_synchronous(const struct mpi_function *function)
{
    return function->traits & (TRAIT_SYNCHRONOUS | (process.options.mpi_sync_sends ? TRAIT_STANDARD : 0));
}

// MPI_Isendrecv is left out, since a wait on its receive would keep later sends from being polled.
static bool is_standard_send(const struct operation *operation)
{
    return operation && operation->is_active && operation->send.exists && !operation->receive.exists &&
           !operation->is_partitioned && !operation->is_cancelled && !(operation->function->traits & TRAIT_BUFFERED) &&
           !is_synchronous(operation->function);
}

// File access and generalised requests may advance only inside a wait that names them, and a send may depend on them.
static bool all_advance_unaided(const struct mpi_frame *frame)
{
    for (size_t i = 0; i < frame->handles.count; i++) {
        const struct operation *operation = requests_operation(frame, i);
        if (frame->handles.items[i] != mpi.constants.request_null && (!operation || !operation->comm))
            return false;
    }
    return true;
}

uint64_t blocked_sends_to_poll(struct mpi_frame *frame, size_t first)
{
    if (!first)
        frame->polls_sends = all_advance_unaided(frame);
    frame->polled_send = NO_POLLED_SEND;
    uint64_t sends = 0;
    for (size_t i = 0; frame->polls_sends && i < REQUESTS_IN_MASK && first + i < frame->handles.count; i++)
        sends |= (uint64_t)is_standard_send(requests_operation(frame, first + i)) << i;
    return sends;
}

static bool is_finished_send(const struct mpi_frame *frame, size_t index)
{
    return frame->polls_sends && is_standard_send(requests_operation(frame, index)) &&
           (frame->polled_send == NO_POLLED_SEND || (int64_t)index < frame->polled_send);
}

// One call's waits as they are added.
struct listing {
    struct statement *statement;
    const char *function; // that started the operation
    bool starts_group;
    bool is_unfinished; // the library has said so
};

static void add_wait(struct listing *listing, struct wait wait)
{
    wait.starts_group = listing->starts_group;
    listing->starts_group = false;
    statement_add_wait(listing->statement, wait, listing->function);
}

static void add_unknown(struct listing *listing, int peer)
{
    add_wait(listing, (struct wait){.kind = WAIT_UNKNOWN, .envelope.peer = peer});
}

static void add_incoming(struct listing *listing, const struct comm *comm, struct wait wait)
{
    add_wait(listing, wait);
    if (wait.envelope.peer == ANY_RANK && comm->peer_count > 1)
        statement_add_member(listing->statement, comm->world_ranks[!comm->is_inter && comm->rank == 0]);
    else if (wait.envelope.peer == ANY_RANK)
        statement_add_member(listing->statement, comm->world_ranks[0]);
}

static void add_message(struct listing *listing, const struct operation *operation)
{
    if (operation->receive.exists)
        add_incoming(listing, operation->comm,
                     (struct wait){.kind = WAIT_RECEIVE,
                                   .envelope = leg_envelope(operation, &operation->receive),
                                   .position = max_u64(operation->queue_position, 1)});
    if (!operation->send.exists)
        return;
    struct envelope envelope = leg_envelope(operation, &operation->send);
    bool needs_receive = listing->is_unfinished || is_synchronous(operation->function);
    add_wait(listing, (struct wait){.kind = needs_receive ? WAIT_SYNCHRONOUS_SEND : WAIT_SEND,
                                    .envelope = envelope,
                                    .position = ledger_sent(&mpi.ledger, envelope) - operation->sends_before});
}

static void add_collective(struct listing *listing, const struct operation *operation)
{
    const struct comm *comm = operation->comm;
    add_wait(listing, (struct wait){.kind = WAIT_COLLECTIVE,
                                    .envelope = {comm->identity, NO_RANK, ANY_TAG},
                                    .position = operation->sequence,
                                    .form = operation->form,
                                    .comm_size = comm_member_count(comm)});
    enum mpi_action action = operation->function->action;
    if (action == ACTION_NEIGHBOR_ALLGATHER || action == ACTION_NEIGHBOR_ALLTOALL) {
        for (int i = 0; i < comm->source_count + comm->destination_count; i++)
            statement_add_member(listing->statement, comm_world_rank(comm, comm->neighbours[i]));
    } else {
        for (int i = 0; i < comm_member_count(comm); i++)
            statement_add_member(listing->statement, comm->world_ranks[i]);
    }
}

static void add_epoch(struct listing *listing, const struct comm *comm, const rank_list *peers, int tag)
{
    for (size_t i = 0; i < peers->count; i++)
        add_wait(listing,
                 (struct wait){.kind = WAIT_EPOCH, .envelope = {comm->identity, peers->items[i], tag}, .position = 1});
}

static void add_window_call(struct listing *listing, const struct operation *operation)
{
    const struct comm *comm = operation->comm;
    if (operation->function->action == ACTION_ACCESS_END)
        add_epoch(listing, comm, &comm->epoch_targets, EPOCH_TAG_POST);
    else if (operation->function->action == ACTION_EXPOSURE_END)
        add_epoch(listing, comm, &comm->epoch_origins, EPOCH_TAG_COMPLETE);
    else if (operation->function->position[ARG_GROUP]) // which counts only once MPI_Win_start has accepted it
        add_incoming(
            listing, comm,
            (struct wait){.kind = WAIT_EPOCH, .envelope = {comm->identity, ANY_RANK, EPOCH_TAG_POST}, .position = 1});
    else if (operation->function->position[ARG_TARGET])
        add_unknown(listing, comm_world_rank(comm, operation->target));
}

// Adds nothing for an operation that needs no partner.
static void add_operation(struct listing *listing, const struct operation *operation)
{
    listing->function = operation->function->name;
    const struct leg *leg = operation->send.exists ? &operation->send : &operation->receive;
    // The ranks may start persistent collectives in different orders.
    if (!operation->comm || operation->is_partitioned || operation->is_cancelled ||
        operation->function->traits & TRAIT_BUFFERED || (operation->is_collective && operation->is_persistent))
        add_unknown(listing, leg->exists && leg->peer >= 0 ? leg->peer : NO_RANK);
    else if (operation->is_collective)
        add_collective(listing, operation);
    else if (operation->function->position[ARG_WIN])
        add_window_call(listing, operation);
    else
        add_message(listing, operation);
}

static void add_requests(struct listing *listing, const struct mpi_frame *frame)
{
    bool needs_all = frame->function->action == ACTION_COMPLETE_ALL;
    for (size_t i = 0; i < frame->handles.count; i++) {
        const struct operation *operation = requests_operation(frame, i);
        // A request that is known to have finished still ends a wait for any.
        bool is_inactive =
            operation && !operation->is_active && (needs_all || (operation->is_persistent && !operation->was_peeked));
        if (frame->handles.items[i] == mpi.constants.request_null || is_inactive || is_finished_send(frame, i))
            continue;
        listing->is_unfinished = frame->polls_sends && (int64_t)i == frame->polled_send;
        listing->starts_group = !needs_all;
        listing->function = frame->function->name;
        if (operation && operation->is_active)
            add_operation(listing, operation);
        if (!operation || listing->starts_group)
            add_unknown(listing, NO_RANK);
    }
}

void blocked_state_call(struct statement *statement, const struct mpi_frame *frame)
{
    const struct mpi_function *function = frame->function;
    struct listing listing = {statement, function->name, true, false};
    size_t waits_before = statement->waits.count;
    statement_add_call(statement, function->name);
    if (frame->has_returned)
        add_unknown(&listing, NO_RANK);
    else if (function->position[ARG_REQUESTS] && function->traits & TRAIT_WAITS && !frame->has_completed_request)
        add_requests(&listing, frame);
    else if (frame->operation && !function->position[ARG_NEWREQUEST] && !function->position[ARG_FLAG])
        add_operation(&listing, frame->operation);
    listing.function = function->name;
    if (statement->waits.count == waits_before)
        add_unknown(&listing, NO_RANK);
}
