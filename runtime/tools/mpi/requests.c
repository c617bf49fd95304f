// Requests, as the calls that take them see them.
#include "runtime/tools/mpi/requests.h"

#include "runtime/core/space.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/deadlock/counting.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/parcels.h"
#include "runtime/tools/mpi/misuse/misuse.h"

enum { MOST_POLLED_SCOPES = 4 };

static void read_requests(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    if (call_has(call, ARG_REQUEST)) {
        *VECTOR_PUSH(&frame->handles) = call_argument(call, ARG_REQUEST);
        return;
    }
    int64_t length = call_has(call, ARG_LENGTH) ? call_argument(call, ARG_LENGTH) : 1;
    uint64_t array = call_argument(call, ARG_REQUESTS);
    unsigned width = call_width(call, ARG_REQUESTS);
    if (length > 0 && call_has(call, ARG_LENGTH)) {
        buffers_check_range(frame, "Array of requests", array, length * width);
        if (frame->function->action == ACTION_COMPLETE_ALL)
            buffers_check_range(frame, "Array of statuses", call_argument(call, ARG_STATUS),
                                length * call_width(call, ARG_STATUS));
    }
    int64_t batch[64];
    for (int64_t done = 0; array && done < length; done += COUNT_OF(batch)) {
        uint64_t count = min_u64(length - done, COUNT_OF(batch));
        if (!guest_read(batch, array + done * width, count * width))
            return;
        for (uint64_t i = 0; i < count; i++)
            *VECTOR_PUSH(&frame->handles) = element_at(batch, width, i);
    }
}

static struct handle *request_at(const struct mpi_frame *frame, size_t index)
{
    return index < frame->handles.count ? handle_find_before(HANDLE_REQUEST, frame->handles.items[index], frame) : NULL;
}

struct operation *requests_operation(const struct mpi_frame *frame, size_t index)
{
    struct handle *handle = request_at(frame, index);
    return handle ? handle->operation : NULL;
}

void requests_begin(struct mpi_frame *frame)
{
    read_requests(frame);
    // A program may poll a long array again and again, and each look costs a search of the table.
    bool is_final = frame->function->action == ACTION_COMPLETE_ALL && call_is(frame->call, TRAIT_WAITS);
    size_t count = is_final ? frame->handles.count : min_u64(frame->handles.count, MOST_POLLED_SCOPES);
    for (size_t i = 0; mpi.checks_memory && i < count; i++)
        scope_check_operation(frame, requests_operation(frame, i));
}

bool requests_complete(struct mpi_frame *frame, int64_t index, const struct arrival *arrival)
{
    struct handle *handle = request_at(frame, index);
    if (!handle)
        return true;
    struct operation *operation = handle->operation;
    if (operation->is_active && operation->is_sized_by_status && !arrival)
        return false;
    frame->has_completed_request = true;
    operation->was_peeked = call_is(frame->call, TRAIT_PEEKS);
    // With no status, as for MPI_Isendrecv, the envelope is known only if it has no wildcard.
    if (arrival || !operation->is_cancelled)
        counting_finish(operation, arrival ? arrival : &(struct arrival){ARRIVED_UNKNOWN, -1, -1, false});
    if (operation->is_active && (arrival || !operation->is_cancelled))
        exchange_finish(operation, frame, arrival ? arrival : &(struct arrival){ARRIVED_UNKNOWN, -1, -1, false});
    operation_finish(operation, arrival ? arrival->bytes : ARRIVED_UNKNOWN);
    if (!operation->is_persistent && !call_is(frame->call, TRAIT_PEEKS))
        handle_remove(HANDLE_REQUEST, frame->handles.items[index], handle);
    return true;
}

void requests_recover(struct mpi_frame *frame)
{
    for (size_t i = 0; i < frame->handles.count; i++) {
        struct handle *handle = request_at(frame, i);
        int64_t now;
        bool is_gone = handle && call_read(frame->call, ARG_REQUESTS, i, &now) && now == mpi.constants.request_null;
        if (is_gone || (handle && handle->operation->is_persistent))
            exchange_request_failed(handle->operation);
        if (is_gone)
            handle_remove(HANDLE_REQUEST, frame->handles.items[i], handle);
        else if (handle && handle->operation->is_persistent)
            operation_finish(handle->operation, ARRIVED_UNKNOWN);
    }
}

// The standard forbids this for a collective. For a receive it only advises against it, since nothing can then tell the
// program that the data has arrived. A send may be freed, because a reply can show its end.
void request_free_begin(struct mpi_frame *frame)
{
    const struct operation *operation = mpi.checks_memory ? requests_operation(frame, 0) : NULL;
    if (!operation || !operation->is_active || operation->is_cancelled ||
        !(operation->is_collective || (operation->receive.exists && operation->bytes_received)))
        return;
    misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, operation->posted_at,
                "MPI_Request_free of an unfinished %s\nComplete it with MPI_Wait or one of its kin instead",
                operation->function->name);
    if (!operation->is_collective)
        misuse_make_held_warning(frame);
}

// Each is marked before the next is checked, so that overlaps among them show.
void start_begin(struct mpi_frame *frame)
{
    read_requests(frame);
    for (size_t i = 0; i < frame->handles.count; i++) {
        struct operation *operation = requests_operation(frame, i);
        if (mpi.checks_memory && operation && operation->is_active && !operation->has_null_peer)
            misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, operation->posted_at,
                        "%s of a request that is still active\nComplete it with MPI_Wait or one of its kin first",
                        frame->function->name);
        if (!operation || !operation->is_persistent || operation->is_active) {
            frame->handles.items[i] = mpi.constants.request_null;
            continue;
        }
        operation_check(operation, frame->thread);
        operation_start(operation, frame);
        counting_note_order(operation, frame);
        exchange_start(operation, frame);
    }
    for (size_t i = 0; i < frame->handles.count; i++) {
        struct operation *operation = requests_operation(frame, i);
        if (operation)
            counting_post(operation);
    }
}

void start_follow_new_handles(const struct mpi_frame *frame)
{
    int64_t now;
    for (size_t i = 0; i < frame->handles.count && call_read(frame->call, ARG_REQUESTS, i, &now); i++) {
        struct handle *handle = now != frame->handles.items[i] ? request_at(frame, i) : NULL;
        if (!handle)
            continue;
        handle->operation->request = now;
        handle_move(HANDLE_REQUEST, frame->handles.items[i], now, handle);
    }
}

void start_undo(struct mpi_frame *frame)
{
    for (size_t i = 0; i < frame->handles.count; i++) {
        struct operation *operation = requests_operation(frame, i);
        if (operation)
            operation_finish(operation, 0);
    }
}

static struct operation *partitioned_operation(const struct mpi_frame *frame, int64_t partition)
{
    struct operation *operation = handle_argument(HANDLE_REQUEST, frame->call, ARG_REQUEST);
    bool is_valid = operation && operation->is_active && operation->is_partitioned && partition >= 0 &&
                    (uint64_t)partition < operation->pieces.count;
    return is_valid ? operation : NULL;
}

static bool make_partition_ready(const struct mpi_frame *frame, int64_t partition)
{
    struct operation *operation = partitioned_operation(frame, partition);
    if (!operation || !operation->send.exists)
        return false;
    buffers_check(frame->thread, operation, partition, 1);
    parcels_post_partition(operation, frame, partition);
    pending_mark(operation, partition, 1);
    return true;
}

void partition_ready_begin(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    int64_t partition = call_argument(call, ARG_FIRST);
    while (call_has(call, ARG_FIRST) && partition <= call_argument(call, ARG_LAST) &&
           make_partition_ready(frame, partition))
        partition++;
    for (int64_t i = 0; i < call_argument(call, ARG_LENGTH) && call_read(call, ARG_INDICES, i, &partition); i++)
        make_partition_ready(frame, partition);
}

void partition_arrived_end(struct mpi_frame *frame)
{
    int64_t partition = call_argument(frame->call, ARG_FIRST), has_arrived;
    struct operation *operation = partitioned_operation(frame, partition);
    if (!operation || !call_read(frame->call, ARG_FLAG, 0, &has_arrived) || !has_arrived)
        return;
    pending_unmark(operation, partition, 1);
    buffers_define(operation, partition, 1, UINT64_MAX);
    exchange_read();
    parcels_partition_arrived(operation, partition);
}
