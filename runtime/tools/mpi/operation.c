// The life of an operation, and the operations of point-to-point calls.
#include "runtime/tools/mpi/operation.h"

#include <stdlib.h>

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/deadlock/counting.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/payload.h"
#include "runtime/tools/mpi/traffic.h"

struct operation *active_operations;
static struct operation *spare_operations;

struct operation *frame_operation(struct mpi_frame *frame)
{
    if (frame->operation)
        return frame->operation;
    struct operation *operation = spare_operations ? spare_operations : xcalloc(1, sizeof *operation);
    spare_operations = operation->older;
    struct comm *comm = handle_argument(HANDLE_COMM, frame->call, ARG_COMM);
    *operation = (struct operation){.references = 1,
                                    .function = frame->function,
                                    .pieces = operation->pieces,
                                    .span = {UINT64_MAX, 0},
                                    .comm = comm ? comm_retain(comm) : NULL,
                                    .is_persistent = call_is(frame->call, TRAIT_PERSISTENT)};
    return frame->operation = operation;
}

void operation_release(struct operation *operation)
{
    if (!operation || --operation->references)
        return;
    for (size_t i = 0; i < operation->pieces.count; i++)
        layout_release(operation->pieces.items[i].layout);
    operation->pieces.count = 0;
    if (operation->posted_receive || operation->held_overlaps)
        exchange_abandon(operation);
    signature_release(operation->send.signature);
    signature_release(operation->receive.signature);
    if (UNLIKELY(operation->fetched || operation->clock_targets.items || operation->own_state.items)) {
        free(operation->fetched);
        free(operation->clock_targets.items);
        free(operation->own_state.items);
    }
    layout_release(operation->own_block.layout);
    comm_release(operation->comm);
    operation->older = spare_operations;
    spare_operations = operation;
}

void operation_add(struct operation *operation, bool is_received, uint64_t address, int64_t count,
                   struct layout *layout)
{
    if (count <= 0 || !layout || layout->size <= 0)
        return;
    *(is_received ? &operation->bytes_received : &operation->bytes_sent) += (uint64_t)count * layout->size;
    if (!layout->parts.count) {
        memcheck_expose_heap();
        return;
    }
    *VECTOR_PUSH(&operation->pieces) =
        (struct piece){.address = address, .count = count, .layout = layout_retain(layout), .is_received = is_received};
    struct extent span = layout_span(layout, address, count);
    operation->span.start = min_u64(operation->span.start, span.start);
    operation->span.end = max_u64(operation->span.end, span.end);
}

struct layout *operation_add_buffer(struct operation *operation, const struct mpi_call *call, bool is_received)
{
    enum mpi_role count_role = is_received ? ARG_RECVCOUNT : ARG_SENDCOUNT;
    struct layout *layout = handle_argument(HANDLE_DATATYPE, call, is_received ? ARG_RECVTYPE : ARG_SENDTYPE);
    uint64_t address = call_argument(call, is_received ? ARG_RECVBUF : ARG_SENDBUF);
    int64_t count = call_has(call, count_role) ? call_argument(call, count_role) : 1;
    int64_t partitions = operation->is_partitioned ? call_argument(call, ARG_PARTITIONS) : 1;
    for (int64_t i = 0; layout && i < partitions; i++)
        operation_add(operation, is_received, address + i * count * layout->extent, count, layout);
    return layout;
}

// A partitioned send takes over its buffer a partition at a time.
static size_t pieces_taken_at_start(const struct operation *operation)
{
    return operation->is_partitioned && operation->send.exists ? 0 : operation->pieces.count;
}

void operation_check(struct operation *operation, struct thread *thread)
{
    if (pieces_taken_at_start(operation))
        buffers_check(thread, operation, 0, operation->pieces.count);
    if (operation->own_block.layout)
        own_block_save(operation);
}

void operation_count_start(struct operation *operation, const struct mpi_frame *frame)
{
    operation->traffic = frame->traffic;
    if (frame->traffic)
        frame->traffic->bytes_sent += operation->bytes_sent;
    if (operation->send.exists)
        traffic_count_message(operation->send.peer, operation->bytes_sent);
}

void operation_start(struct operation *operation, const struct mpi_frame *frame)
{
    if (operation->is_active)
        return;
    operation_count_start(operation, frame);
    operation->is_active = true;
    operation->scope = scope_of(frame, operation->span.start);
    operation->newer = NULL;
    operation->older = active_operations;
    if (active_operations)
        active_operations->newer = operation;
    active_operations = operation;
    // A receive with no room can still be the place of a truncation.
    if (operation->pieces.count || (operation->receive.exists && mpi.checks_memory))
        operation->posted_at = frame_stack(frame);
    if (operation->pieces.count)
        pending_mark(operation, 0, pieces_taken_at_start(operation));
}

void operation_deliver(struct operation *operation, int64_t arrived)
{
    uint64_t bytes = operation->bytes_received;
    if (operation->is_sized_by_status && arrived != ARRIVED_UNKNOWN)
        bytes = min_u64(bytes, arrived);
    if (operation->traffic)
        operation->traffic->bytes_received += bytes;
    if (bytes && operation->pieces.count)
        buffers_define(operation, 0, operation->pieces.count, bytes);
    if (operation->own_state.count)
        own_block_restore(operation);
    if (operation->fetched)
        payload_apply(operation->fetched, operation->pieces.items, 0);
}

void operation_finish(struct operation *operation, int64_t arrived)
{
    if (!operation->is_active)
        return;
    operation->is_active = false;
    counting_finish(operation, NULL);
    *(operation->newer ? &operation->newer->older : &active_operations) = operation->older;
    if (operation->older)
        operation->older->newer = operation->newer;
    pending_unmark(operation, 0, operation->pieces.count);
    operation->shares_bytes = false;
    operation_deliver(operation, arrived);
}

void operation_abandon(struct operation *operation)
{
    operation_finish(operation, ARRIVED_UNKNOWN);
    operation_release(operation);
}

bool call_read(const struct mpi_call *call, enum mpi_role role, uint64_t index, int64_t *value)
{
    unsigned width = call_width(call, role);
    union {
        int32_t narrow;
        int64_t wide;
    } element;
    if (!call_argument(call, role) || !guest_read(&element, call_argument(call, role) + index * width, width))
        return false;
    *value = width == sizeof element.narrow ? element.narrow : element.wide;
    return true;
}

// Returns whether data moves that way.
static bool prepare_leg(struct operation *operation, const struct mpi_call *call, bool is_received)
{
    enum mpi_role peer_role = is_received ? ARG_SOURCE : ARG_DEST;
    int64_t peer = call_argument(call, peer_role), tag = call_argument(call, is_received ? ARG_RECVTAG : ARG_SENDTAG);
    if (!call_has(call, peer_role))
        return false;
    if (peer == mpi.constants.proc_null) {
        operation->has_null_peer = true;
        return false;
    }
    bool is_any = is_received && peer == mpi.constants.any_source;
    if (!operation->comm || (!is_any && (peer < 0 || peer >= operation->comm->peer_count)))
        return false;
    *(is_received ? &operation->receive : &operation->send) =
        (struct leg){.exists = true,
                     .peer = is_any ? ANY_RANK : comm_world_rank(operation->comm, peer),
                     .tag = tag == mpi.constants.any_tag ? ANY_TAG : (int)tag};
    return true;
}

static void add_message_buffer(struct operation *operation, const struct mpi_call *call, bool is_received)
{
    const struct layout *layout = operation_add_buffer(operation, call, is_received);
    if (layout && call_argument(call, is_received ? ARG_RECVCOUNT : ARG_SENDCOUNT) >= 0)
        (is_received ? &operation->receive : &operation->send)->signature = signature_retain(layout->signature);
}

void message_prepare(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    struct operation *operation = frame_operation(frame);
    operation->is_partitioned = call_has(call, ARG_PARTITIONS);
    operation->is_in_place = frame->function->position[ARG_SENDBUF] == frame->function->position[ARG_RECVBUF];

    if (prepare_leg(operation, call, false))
        add_message_buffer(operation, call, false);
    bool receives = prepare_leg(operation, call, true);
    int64_t message;
    if (call_read(call, ARG_MESSAGE, 0, &message)) {
        operation->has_null_peer = message == mpi.constants.message_no_proc;
        receives = !operation->has_null_peer;
    }
    if (receives)
        add_message_buffer(operation, call, true);
    // MPICH leaves the status of MPI_Isendrecv empty.
    bool is_exchange_request = call_has(call, ARG_DEST) && call_has(call, ARG_NEWREQUEST);
    operation->is_sized_by_status = receives && !operation->is_partitioned && !is_exchange_request;
}
