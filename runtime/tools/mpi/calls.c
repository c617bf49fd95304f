// What the runtime does before and after a real call, by its action.
#include "runtime/tools/mpi/calls.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/probes.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/deadlock/counting.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/misuse/arguments.h"
#include "runtime/tools/mpi/misuse/attached_buffer.h"
#include "runtime/tools/mpi/misuse/fatal.h"
#include "runtime/tools/mpi/misuse/lifecycle.h"
#include "runtime/tools/mpi/requests.h"
#include "runtime/tools/mpi/stopwatch.h"
#include "runtime/tools/mpi/traffic.h"
#include "runtime/tools/mpi/waits/clock.h"
#include "runtime/tools/mpi/windows/shared.h"
#include "runtime/tools/mpi/windows/windows.h"

// MPI_Finalize counts as a collective on a communicator of its own, since it matches no other.
static struct comm *finalize_comm;

static void init_begin(struct mpi_frame *frame)
{
    output_claim_rank();
    if (frame->function->action == ACTION_INIT)
        channel_announce();
    TOOLS_CALL(job_changed, true);
}

static void init_end(struct mpi_frame *frame)
{
    mpi.openings++;
    lifecycle_initialised(frame);
    clock_start(frame);
    if (finalize_comm || frame->function->action != ACTION_INIT)
        return;
    stopwatch_calibrate();
    int *ranks = xcalloc(mpi.world.size, sizeof *ranks);
    for (int i = 0; i < mpi.world.size; i++)
        ranks[i] = i;
    finalize_comm =
        comm_make(&(struct comm_facts){mpi.world.rank, mpi.world.size, mpi.world.size, .world_ranks = ranks},
                  (struct lineage){.sequence = UINT32_MAX});
    free(ranks);
}

static void finalize_begin(struct mpi_frame *frame)
{
    clock_stop(frame);
    if (finalize_comm) {
        frame_operation(frame)->comm = comm_retain(finalize_comm);
        frame->operation->is_collective = true;
    }
}

static void finalize_end(struct mpi_frame *frame)
{
    lifecycle_finalised(frame);
    if (--mpi.openings)
        return;
    mpi.has_finalised = true;
    TOOLS_CALL(job_changed, false);
    for (enum handle_kind kind = 0; kind < HANDLE_KIND_COUNT; kind++)
        if (kind != HANDLE_INFO)
            handles_report_leaks(frame->thread, kind);
}

// Info objects may outlive MPI itself.
void calls_report_late_leaks(struct thread *thread)
{
    if (mpi.has_finalised && !mpi.openings)
        handles_report_leaks(thread, HANDLE_INFO);
}

static void abort_begin(struct mpi_frame *frame)
{
    char line[100];
    snprintf(line, sizeof line, ABORT_FAILURE_FORMAT, (int)call_argument(frame->call, ARG_CODE));
    record_failure(frame_stack(frame), line);
    fatal_note_abort();
    mpi_thread_of(frame->thread)->is_aborting = true;
}

static void check_unless_persistent(const struct mpi_frame *frame)
{
    if (!frame->operation->is_persistent)
        operation_check(frame->operation, frame->thread);
}

static void message_begin(struct mpi_frame *frame)
{
    message_prepare(frame);
    exchange_prefetch(frame);
    // A receive has time to spare now, and none once its message has come.
    if (!probes.calls_paused && (mpi.checks_memory || frame->call->expected_note))
        frame->stack = frame_stack(frame);
    check_unless_persistent(frame);
}

static void collective_begin(struct mpi_frame *frame)
{
    collective_prepare(frame);
    check_unless_persistent(frame);
}

static void buffers_begin(struct mpi_frame *frame)
{
    struct operation *operation = frame_operation(frame);
    operation_add_buffer(operation, frame->call, false);
    operation_add_buffer(operation, frame->call, true);
    operation->is_sized_by_status = call_has(frame->call, ARG_RECVBUF);
    operation_check(operation, frame->thread);
    if (call_has(frame->call, ARG_SIZE))
        attached_buffer_note(frame);
}

static void transfer_end(struct mpi_frame *frame)
{
    if (call_is(frame->call, TRAIT_BUFFERED))
        attached_buffer_check_send(frame);
    if (call_has(frame->call, ARG_NEWREQUEST))
        return;
    operation_count_start(frame->operation, frame);
    operation_deliver(frame->operation, frame->call->arrival.bytes);
}

static void duplicate_end(struct mpi_frame *frame)
{
    int64_t value;
    struct handle *handle = call_read(frame->call, ARG_NEW, 0, &value) ? handle_find(HANDLE_COMM, value) : NULL;
    if (handle && !handle->comm && frame->operation->comm)
        handle->comm = comm_duplicate(frame);
}

// A file has at most one split collective in progress.
static void split_io_started(struct mpi_frame *frame)
{
    struct handle *file = handle_find(HANDLE_FILE, call_argument(frame->call, ARG_FILE));
    if (!file || file->operation)
        return;
    operation_start(frame->operation, frame);
    file->operation = frame->operation;
    file->operation->references++;
}

static void split_io_ended(struct mpi_frame *frame)
{
    struct handle *file = handle_find(HANDLE_FILE, call_argument(frame->call, ARG_FILE));
    if (!file || !file->operation)
        return;
    operation_finish(file->operation, frame->call->arrival.bytes);
    operation_release(file->operation);
    file->operation = NULL;
}

static void allocate_end(struct mpi_frame *frame)
{
    int64_t base, size = call_argument(frame->call, ARG_SIZE);
    if (mpi.checks_memory && size > 0 && call_read(frame->call, ARG_NEWBASE, 0, &base) &&
        !memcheck_own_block(frame->thread, base))
        memcheck_make_fresh(base, size, 0);
}

static void deallocate_begin(struct mpi_frame *frame)
{
    if (mpi.checks_memory)
        memcheck_disown_block(frame->thread, call_argument(frame->call, ARG_BASE));
}

static const struct {
    void (*begin)(struct mpi_frame *frame);
    void (*succeeded)(struct mpi_frame *frame);
    void (*failed)(struct mpi_frame *frame);
} actions[ACTION_COUNT] = {
    [ACTION_INIT] = {init_begin, init_end, NULL},
    [ACTION_SESSION_INIT] = {init_begin, init_end, NULL},
    [ACTION_FINALIZE] = {finalize_begin, finalize_end, NULL},
    [ACTION_SESSION_FINALIZE] = {NULL, finalize_end, NULL},
    [ACTION_ABORT] = {abort_begin, NULL, NULL},
    [ACTION_RAISE] = {fatal_raise_begin, NULL, NULL},
    [ACTION_MESSAGE] = {message_begin, transfer_end, NULL},
    [ACTION_PROBE] = {message_prepare, NULL, NULL},
    [ACTION_BARRIER... ACTION_REDUCE_SCATTER] = {collective_begin, transfer_end, NULL},
    [ACTION_DUPLICATE] = {collective_prepare, duplicate_end, NULL},
    [ACTION_CONNECT] = {spawn_begin, spawn_end, spawn_end},
    [ACTION_START] = {start_begin, NULL, start_undo},
    [ACTION_CANCEL] = {counting_cancel, NULL, NULL},
    [ACTION_REQUEST_FREE] = {request_free_begin, NULL, NULL},
    [ACTION_COMPLETE_ALL... ACTION_COMPLETE_SOME] = {requests_begin, NULL, requests_recover},
    [ACTION_PARTITION_READY] = {partition_ready_begin, NULL, NULL},
    [ACTION_PARTITION_ARRIVED] = {NULL, partition_arrived_end, NULL},
    [ACTION_CONSTRUCT] = {constructor_check, NULL, NULL},
    [ACTION_PACK... ACTION_UNPACK] = {packing_begin, packing_end, NULL},
    [ACTION_TOUCH] = {buffers_begin, NULL, NULL},
    [ACTION_FILE] = {buffers_begin, transfer_end, NULL},
    [ACTION_FILE_BEGIN] = {buffers_begin, split_io_started, NULL},
    [ACTION_FILE_END] = {NULL, split_io_ended, split_io_ended},
    [ACTION_LOCAL] = {NULL, window_local_call_end, NULL},
    [ACTION_WINDOW] = {window_create_begin, window_create_end, NULL},
    [ACTION_ATTACH] = {window_attach_begin, window_attach_end, NULL},
    [ACTION_DETACH] = {window_detach_begin, window_detach_end, NULL},
    [ACTION_ONE_SIDED] = {one_sided_begin, one_sided_end, NULL},
    [ACTION_EXPOSE... ACTION_EXPOSURE_END] = {window_synchronise_begin, window_synchronise_end, window_epoch_failed},
    [ACTION_WINDOW_SYNC] = {NULL, window_sync_end, NULL},
    [ACTION_ALLOCATE] = {NULL, allocate_end, NULL},
    [ACTION_DEALLOCATE] = {deallocate_begin, NULL, NULL},
};

static void pop_frame(struct mpi_thread *thread)
{
    struct mpi_frame *frame = thread->frame;
    if (frame->has_lifted_marks)
        pending_restore(frame);
    if (frame->held)
        misuse_drop_held(frame);
    for (size_t i = 0; i < frame->unsettled.count; i++)
        operation_release(frame->unsettled.items[i]);
    operation_release(frame->operation);
    thread->frame = frame->outer;
    frame->outer = thread->spare_frames;
    thread->spare_frames = frame;
    mpi.clock++;
}

void calls_unwind(struct thread *thread, uint64_t address)
{
    while (mpi_thread_of(thread)->frame && (uint64_t)mpi_thread_of(thread)->frame->call < address) {
        struct mpi_frame *frame = mpi_thread_of(thread)->frame;
        if (!frame->has_returned) {
            counting_call_failed(frame);
            exchange_call_ended(frame, false);
        }
        pop_frame(mpi_thread_of(thread));
    }
}

void call_begin(struct thread *thread, struct mpi_call *call)
{
    struct mpi_thread *own = mpi_thread_of(thread);
    calls_unwind(thread, (uint64_t)(call + 1));
    struct mpi_frame *frame = own->spare_frames ? own->spare_frames : xcalloc(1, sizeof *frame);
    own->spare_frames = frame->outer;
    *frame = (struct mpi_frame){.call = call,
                                .function = call->function,
                                .thread = thread,
                                .clock = ++mpi.clock,
                                .traffic = traffic_count_call(thread, call->function),
                                .handles = {frame->handles.items, 0, frame->handles.capacity},
                                .outer = own->frame,
                                .unsettled = {frame->unsettled.items, 0, frame->unsettled.capacity}};
    own->frame = frame;
    clock_advance(frame);

    int64_t freed;
    if (call_read(call, ARG_FREE, 0, &freed))
        *VECTOR_PUSH(&frame->handles) = freed;
    if (mpi.checks_memory)
        lifecycle_check_call(frame);
    if (actions[call->function->action].begin)
        actions[call->function->action].begin(frame);
    if (mpi.checks_memory)
        arguments_check(frame);
    counting_call_begins(frame);
    exchange_call_begins(frame);
    shared_windows_publish();
    frame->start_ns = stopwatch_ns();
}

static void add_request(struct mpi_frame *frame)
{
    int64_t value;
    if (!call_read(frame->call, ARG_NEWREQUEST, 0, &value) || value == mpi.constants.request_null)
        return;
    struct operation *operation = frame_operation(frame);
    operation->references++;
    operation->request = value;
    struct handle *handle = handle_add(HANDLE_REQUEST, value, frame->thread);
    handle->operation = operation;
    if (!operation->is_persistent)
        operation_start(operation, frame);
    // A wait cannot tell these apart, so their buffers are the program's again at once. A receive never shares a
    // handle, but another thread may have just freed this one.
    if (frame->call->shares_request) {
        operation_finish(operation, ARRIVED_UNKNOWN);
        if (handle->older && !handle->older->operation->is_sized_by_status)
            operation_finish(handle->older->operation, ARRIVED_UNKNOWN);
    }
}

static void remove_freed_handle(const struct mpi_frame *frame)
{
    enum handle_kind kind = frame->function->handle_kind;
    struct handle *handle = frame->handles.count ? handle_find_before(kind, frame->handles.items[0], frame) : NULL;
    if (handle)
        handle_remove(kind, frame->handles.items[0], handle);
}

static struct mpi_frame *frame_of(struct thread *thread, struct mpi_call *call)
{
    calls_unwind(thread, (uint64_t)call);
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (frame && frame->call == call)
        return frame;
    call->side_call.kind = SIDE_NONE;
    return NULL;
}

static void settle(struct mpi_frame *frame)
{
    if (!exchange_settle(frame))
        return;
    shared_windows_refresh();
    clock_call_ends(frame);
    pop_frame(mpi_thread_of(frame->thread));
}

void call_side_call_made(struct thread *thread, struct mpi_call *call)
{
    struct mpi_frame *frame = frame_of(thread, call);
    if (frame && frame->has_returned)
        settle(frame);
    else if (frame)
        exchange_side_call_made(frame);
}

void call_end(struct thread *thread, struct mpi_call *call)
{
    struct mpi_frame *frame = frame_of(thread, call);
    if (!frame)
        return;
    frame->wall_ns = stopwatch_since(frame->start_ns);
    if (frame->traffic)
        frame->traffic->wall_ns += frame->wall_ns;

    if (call->succeeded && frame->held)
        misuse_report_held(frame, NULL);
    if (call->succeeded)
        counting_call_succeeded(frame);
    else
        counting_call_failed(frame);
    enum mpi_action action = call->function->action;
    void (*end)(struct mpi_frame *) = call->succeeded ? actions[action].succeeded : actions[action].failed;
    if (end)
        end(frame);
    if (call->succeeded && call_has(call, ARG_NEWREQUEST))
        add_request(frame);
    if (call->succeeded && call_has(call, ARG_FREE))
        remove_freed_handle(frame);
    exchange_call_ended(frame, call->succeeded);
    if (call->succeeded && action == ACTION_START)
        start_follow_new_handles(frame);
    settle(frame);
}
