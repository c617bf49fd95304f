// Answers the requests that the wrappers make: see common/formats/requests.h. An argument that is narrower than its
// register is cast, since the bits above it are arbitrary.
#include <string.h>

#include "runtime/core/hook.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/calls.h"
#include "runtime/tools/mpi/deadlock/blocked.h"
#include "runtime/tools/mpi/deadlock/watchdog.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/requests.h"
#include "runtime/tools/mpi/wrappers.h"

static uint64_t on_call_begin(struct thread *thread, uint64_t call)
{
    call_begin(thread, (struct mpi_call *)call);
    return 0;
}

static uint64_t on_call_end(struct thread *thread, uint64_t call)
{
    call_end(thread, (struct mpi_call *)call);
    return 0;
}

static uint64_t on_side_call_made(struct thread *thread, uint64_t call)
{
    call_side_call_made(thread, (struct mpi_call *)call);
    return 0;
}

static uint64_t on_world_joined(struct thread *thread, uint64_t address)
{
    (void)thread;
    const struct world_facts *facts = (const struct world_facts *)address;
    bool is_first = !mpi.world.size;
    if (is_first)
        mpi.world = *facts;
    mpi.world.has_concurrent_calls |= facts->has_concurrent_calls;
    mpi.has_outside_peers |= facts->is_spawned;
    // A spawned group has a world of its own, and is numbered after its parents.
    if (is_first && !facts->is_spawned)
        output_confirm_rank(facts->rank, facts->size);
    if (is_first)
        deadlock_watch();
    return 0;
}

static uint64_t on_request_completed(struct thread *thread, uint64_t index)
{
    calls_unwind(thread, thread_stack_pointer(thread));
    return !mpi_thread_of(thread)->frame || requests_complete(mpi_thread_of(thread)->frame, (int64_t)index,
                                                              (const struct arrival *)hook_argument(thread, 1));
}

static uint64_t on_sends_to_poll(struct thread *thread, uint64_t first)
{
    calls_unwind(thread, thread_stack_pointer(thread));
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    return frame && process.options.deadlock_timeout ? blocked_sends_to_poll(frame, first) : 0;
}

static uint64_t on_polls_send(struct thread *thread, uint64_t index)
{
    calls_unwind(thread, thread_stack_pointer(thread));
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (frame)
        frame->polled_send = (int64_t)index;
    mpi.clock++;
    return 0;
}

// A handle is registered only when its call ends, so until then the call's claim tells other threads.
static uint64_t on_request_is_taken(struct thread *thread, uint64_t value)
{
    bool is_taken = handle_find(HANDLE_REQUEST, (int64_t)value);
    for (const struct mpi_thread *other = mpi.threads; other; other = other->next)
        is_taken |= other != mpi_thread_of(thread) && other->frame && other->frame->claimed_request == (int64_t)value;
    if (!is_taken && mpi_thread_of(thread)->frame)
        mpi_thread_of(thread)->frame->claimed_request = (int64_t)value;
    return is_taken;
}

static uint64_t on_handle_made(struct thread *thread, uint64_t kind)
{
    handle_add((uint32_t)kind, (int64_t)hook_argument(thread, 1), (uint8_t)hook_argument(thread, 2) ? thread : NULL);
    return 0;
}

// Predefined objects were never made.
static struct handle *described_handle(enum handle_kind kind, uint64_t value)
{
    struct handle *handle = handle_find(kind, (int64_t)value);
    return handle ? handle : handle_add(kind, (int64_t)value, NULL);
}

static struct lineage lineage_of_new_comm(struct thread *thread)
{
    static uint64_t predefined_count;
    calls_unwind(thread, thread_stack_pointer(thread));
    const struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (frame && frame->operation && frame->operation->is_collective)
        return comm_lineage(frame->operation);
    if (frame && frame->function->action == ACTION_INIT)
        return (struct lineage){.sequence = ++predefined_count};
    return (struct lineage){.may_repeat = true};
}

static uint64_t on_comm_described(struct thread *thread, uint64_t value)
{
    struct handle *handle = described_handle(HANDLE_COMM, value);
    comm_release(handle->comm);
    handle->comm = comm_make((const struct comm_facts *)hook_argument(thread, 1), lineage_of_new_comm(thread));
    trust_name_comm(handle->comm, mpi_thread_of(thread)->frame);
    return 0;
}

static uint64_t on_group_described(struct thread *thread, uint64_t value)
{
    struct handle *handle = described_handle(HANDLE_GROUP, value);
    if (handle->group)
        return 0;
    handle->group = xcalloc(1, sizeof *handle->group);
    const int *world_ranks = (const int *)hook_argument(thread, 1);
    for (uint64_t i = 0; i < hook_argument(thread, 2); i++)
        *VECTOR_PUSH(handle->group) = world_ranks[i];
    return 0;
}

static uint64_t on_group_is_live(struct thread *thread, uint64_t value)
{
    (void)thread;
    return handle_find(HANDLE_GROUP, (int64_t)value) != NULL;
}

static uint64_t on_group_is_described(struct thread *thread, uint64_t value)
{
    (void)thread;
    const struct handle *handle = handle_find(HANDLE_GROUP, (int64_t)value);
    return handle && handle->group;
}

static uint64_t on_layout_make(struct thread *thread, uint64_t facts)
{
    (void)thread;
    return (uint64_t)layout_make((const struct type_facts *)facts, &mpi.constants);
}

static uint64_t on_type_described(struct thread *thread, uint64_t value)
{
    struct handle *handle = described_handle(HANDLE_DATATYPE, value);
    layout_release(handle->layout);
    handle->layout = (struct layout *)hook_argument(thread, 1);
    // It may have been committed through a second reference, which is freed first.
    for (struct handle *older = handle->older; older && !older->layout; older = older->older)
        older->layout = layout_retain(handle->layout);
    return 0;
}

static uint64_t on_type_is_described(struct thread *thread, uint64_t value)
{
    (void)thread;
    const struct handle *handle = handle_find(HANDLE_DATATYPE, (int64_t)value);
    return handle && handle->layout;
}

static uint64_t on_callback_address(struct thread *thread, uint64_t function)
{
    return callback_address(function, (uint8_t)hook_argument(thread, 1));
}

static uint64_t on_callback_enter(struct thread *thread, uint64_t nothing)
{
    (void)nothing;
    return callback_enter(thread);
}

static uint64_t on_callback_leave(struct thread *thread, uint64_t nothing)
{
    (void)nothing;
    callback_leave(thread);
    return 0;
}

static const struct request requests[] = {
    {"runtime_side_call_made", on_side_call_made},
    {"runtime_call_begin", on_call_begin},
    {"runtime_call_end", on_call_end},
    {"runtime_world_joined", on_world_joined},
    {"runtime_request_completed", on_request_completed},
    {"runtime_request_is_taken", on_request_is_taken},
    {"runtime_sends_to_poll", on_sends_to_poll},
    {"runtime_polls_send", on_polls_send},
    {"runtime_handle_made", on_handle_made},
    {"runtime_comm_described", on_comm_described},
    {"runtime_group_described", on_group_described},
    {"runtime_group_is_described", on_group_is_described},
    {"runtime_group_is_live", on_group_is_live},
    {"runtime_layout_make", on_layout_make},
    {"runtime_type_described", on_type_described},
    {"runtime_type_is_described", on_type_is_described},
    {"runtime_callback_address", on_callback_address},
    {"runtime_callback_enter", on_callback_enter},
    {"runtime_callback_leave", on_callback_leave},
    {0},
};

static enum hook_action answer_request(struct thread *thread, void *data)
{
    const struct request *request = data;
    struct mpi_thread *own = mpi_thread_of(thread);
    if (own->is_aborting || own->must_follow_origins) {
        if (own->is_aborting)
            TOOLS_CALL(aborting);
        else
            memcheck_follow_origins();
        own->is_aborting = own->must_follow_origins = false;
        return HOOK_RETURN;
    }
    lock_acquire(&mpi.lock);
    hook_set_result(thread, request->answer(thread, hook_argument(thread, 0)));
    if (UNLIKELY(mpi.needs_origins)) {
        own->must_follow_origins = true;
        mpi.needs_origins = false;
    }
    lock_release(&mpi.lock);
    return own->is_aborting || own->must_follow_origins ? HOOK_AGAIN_IN_HOST : HOOK_RETURN;
}

static enum hook_action control_profile(struct thread *thread, void *nothing)
{
    (void)nothing;
    if (!hook_is_in_host_context(thread))
        return HOOK_AGAIN_IN_HOST;
    TOOLS_CALL(profiling_controlled, (int)hook_argument(thread, 0));
    return HOOK_RETURN;
}

static uint64_t hooked_address(hook_function hook, void *data)
{
    uint64_t address = hook_new_address(0);
    hook_add(address, HOOK_IN_ALL_MODES, hook, data);
    return address;
}

uint64_t request_address(const char *name)
{
    if (!strcmp(name, "runtime_control_profile"))
        return hooked_address(control_profile, NULL);
    const struct request *const tables[] = {requests, channel_requests};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct request *request = tables[i]; request->name; request++)
            if (!strcmp(request->name, name))
                return hooked_address(answer_request, (void *)request);
    return 0;
}
