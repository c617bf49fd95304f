// Windows, and the one-sided operations that are unfinished on them.
#include "runtime/tools/mpi/windows/windows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/windows/nocheck.h"
#include "runtime/tools/mpi/windows/nostore.h"
#include "runtime/tools/mpi/windows/remote_access.h"
#include "runtime/tools/mpi/windows/shared.h"
#include "runtime/tools/mpi/windows/targets.h"

void window_define_all(const struct window *window)
{
    for (size_t i = 0; mpi.checks_memory && i < window->regions.count; i++)
        shadow_define(window->regions.items[i].start, window->regions.items[i].end - window->regions.items[i].start);
    if (mpi.checks_memory)
        shadow_define(window->segment.start, window->segment.end - window->segment.start);
}

uint64_t window_exposed_until(const struct window *window, uint64_t address)
{
    // Regions may adjoin, in any order.
    for (size_t i = 0; i < window->regions.count;) {
        const struct region_of_window *region = &window->regions.items[i++];
        if (address >= region->start && address < region->end) {
            address = region->end;
            i = 0;
        }
    }
    return address;
}

// Finishes those for one target, or all for ANY_RANK, and drops the finished ones.
static void finish_operations(struct window *window, int target)
{
    size_t kept = 0;
    for (size_t i = 0; i < window->operations.count; i++) {
        struct operation *operation = window->operations.items[i];
        if (target == ANY_RANK || operation->target == target)
            operation_finish(operation, ARRIVED_UNKNOWN);
        if (operation->is_active)
            window->operations.items[kept++] = operation;
        else
            operation_release(operation);
    }
    window->operations.count = kept;
    map_clear(&window->lone_sends);
}

void window_free(struct window *window)
{
    if (!window)
        return;
    finish_operations(window, ANY_RANK);
    remote_access_window_freed(window);
    nocheck_window_freed(window);
    nostore_window_freed(window);
    shared_window_stop(window);
    for (size_t i = 0; i < window->regions.count; i++)
        memcheck_unpin_block(window->regions.items[i].block);
    epochs_clear(&window->epochs);
    comm_release(window->comm);
    free(window->regions.items);
    free(window->operations.items);
    free(window);
}

static void check_memory(struct mpi_frame *frame)
{
    int64_t base = call_argument(frame->call, ARG_BASE), size = call_argument(frame->call, ARG_SIZE);
    if (size <= 0 || !mpi.checks_memory || !call_has(frame->call, ARG_BASE))
        return;
    if (base)
        buffers_check_range(frame, "Window memory", base, size);
    else
        misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, 0, "Argument 'base' of %s is NULL, but its size is %" PRId64,
                    frame->function->name, size);
}

void window_create_begin(struct mpi_frame *frame)
{
    collective_prepare(frame);
    check_memory(frame);
    if (frame->operation->comm)
        remote_access_window_begins(frame);
}

static void add_region(const struct mpi_frame *frame, struct window *window, uint64_t start)
{
    int64_t size = call_argument(frame->call, ARG_SIZE);
    struct region_of_window region = {.start = start, .end = start + size};
    // Memory that the library allocated for the window is the library's to free.
    if (mpi.checks_memory && size > 0 && call_has(frame->call, ARG_BASE)) {
        region.exposed_at = frame_stack(frame);
        region.block = memcheck_pin_block(start, region.exposed_at);
        region.scope = scope_of(frame, start);
    }
    *VECTOR_PUSH(&window->regions) = region;
    if (!window->is_exact && mpi.checks_memory)
        shadow_define(start, size);
    if (mpi.checks_memory)
        nostore_region_added(window, (struct extent){region.start, region.end}, remote_access_hears_all_writes(window));
}

// A rank may load and store the parts of all the ranks in a shared window, and only its own in any other.
static void guard_allocated_memory(const struct mpi_frame *frame, const struct window *window)
{
    const struct window_part own = {(int64_t)window->base, call_argument(frame->call, ARG_SIZE)};
    const struct window_part *parts = window->is_shared ? frame->call->window_parts : &own;
    stack_id stack = frame_stack(frame);
    for (int i = 0; parts && i < (window->is_shared ? window->comm->peer_count : 1); i++)
        memcheck_guard_window_part(window, parts[i].base, parts[i].size, stack);
}

void window_local_call_end(struct mpi_frame *frame)
{
    struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    if (!window || !mpi.checks_memory)
        return;
    // Since MPI 4.1, MPI_Win_shared_query may give access to other ranks' parts of any window.
    if (call_is(frame->call, TRAIT_SHARED) && !window->is_shared)
        memcheck_unguard_window(window);
    if (call_has(frame->call, ARG_HINTS))
        epochs_note_hints(&window->epochs, frame);
}

static void check_scope(struct window *window, const struct mpi_frame *frame)
{
    for (struct region_of_window *region = window->regions.items;
         region < window->regions.items + window->regions.count; region++) {
        if (!scope_has_ended(frame, region->scope, region->start))
            continue;
        region->scope = (struct local_scope){0};
        misuse_report(frame->thread, FINDING_MPI_PENDING_ACCESS, region->exposed_at,
                      "The memory of the window in %s has gone out of scope\nIt is a local variable of a function that "
                      "has returned. Free the window, or detach the memory, before that.",
                      frame->function->name);
    }
    bool completes = frame->function->action >= ACTION_FLUSH && frame->function->action <= ACTION_FENCE;
    for (size_t i = 0; completes && i < window->operations.count; i++)
        scope_check_operation(frame, window->operations.items[i]);
}

// With alloc_shared_noncontig the ranks' parts may be pages apart, and are still one mapping. Empty if they are not.
static struct extent segment_of(const struct window_part *parts, int count)
{
    struct extent segment = {0, 0};
    for (const struct window_part *part = parts; parts && part < parts + count; part++) {
        if (!part->size)
            continue;
        if (segment.end && part->base - segment.end > process.page_size)
            return (struct extent){0, 0};
        segment = (struct extent){segment.end ? segment.start : (uint64_t)part->base, part->base + part->size};
    }
    return segment;
}

void window_create_end(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    struct comm *comm = frame->operation->comm;
    int64_t value, base = call_argument(call, ARG_BASE);
    struct handle *handle = call_read(call, ARG_NEW, 0, &value) ? handle_find(HANDLE_WIN, value) : NULL;
    if (!comm || !handle)
        return;
    call_read(call, ARG_NEWBASE, 0, &base);
    struct window *window = xmalloc(sizeof *window);
    *window = (struct window){.comm = comm_duplicate(frame),
                              .base = base,
                              .unit = call_has(call, ARG_UNIT) ? call_argument(call, ARG_UNIT) : 1,
                              .is_shared = call_is(call, TRAIT_SHARED),
                              .segment = segment_of(call->window_parts, comm->peer_count)};
    handle->window = window;
    epochs_note_hints(&window->epochs, frame);
    remote_access_window_made(window, frame);
    // Red zones move as the parts are added, which peers must not see.
    if (mpi.checks_memory && call_has(call, ARG_NEWBASE))
        guard_allocated_memory(frame, window);
    if (window->is_shared)
        shared_window_start(window);
    window->is_exact = window->is_shared ? window->shared_shadow != NULL : window->comm->reach.is_near;
    add_region(frame, window, base);
}

void window_attach_begin(struct mpi_frame *frame)
{
    const struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    uint64_t start = call_argument(frame->call, ARG_BASE), end = start + call_argument(frame->call, ARG_SIZE);
    check_memory(frame);
    for (size_t i = 0; window && mpi.checks_memory && i < window->regions.count; i++) {
        const struct region_of_window *region = &window->regions.items[i];
        if (max_u64(start, region->start) < min_u64(end, region->end))
            misuse_hold(frame, FINDING_MPI_BUFFER_OVERLAP, region->exposed_at,
                        "The memory of MPI_Win_attach overlaps memory that is attached to the window already");
    }
}

void window_attach_end(struct mpi_frame *frame)
{
    struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    if (window)
        add_region(frame, window, call_argument(frame->call, ARG_BASE));
}

static struct region_of_window *region_to_detach(const struct window *window, const struct mpi_frame *frame)
{
    for (size_t i = 0; i < window->regions.count; i++)
        if (window->regions.items[i].start == (uint64_t)call_argument(frame->call, ARG_BASE))
            return &window->regions.items[i];
    return NULL;
}

void window_detach_begin(struct mpi_frame *frame)
{
    const struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    if (window && mpi.checks_memory && !region_to_detach(window, frame))
        misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, 0,
                    "Argument 'base' of MPI_Win_detach is not the start of memory that is attached to the window");
}

void window_detach_end(struct mpi_frame *frame)
{
    struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    if (window)
        remote_access_catch_up(window);
    struct region_of_window *region = window ? region_to_detach(window, frame) : NULL;
    if (!region)
        return;
    struct extent *detached = &window->detached;
    *detached = (struct extent){min_u64(detached->end ? detached->start : UINT64_MAX, region->start),
                                max_u64(detached->end, region->end)};
    memcheck_unpin_block(region->block);
    *region = window->regions.items[--window->regions.count];
}

void one_sided_begin(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    struct window *window = handle_argument(HANDLE_WIN, call, ARG_WIN);
    struct operation *operation = frame_operation(frame);
    operation->target = (int)call_argument(call, ARG_TARGET);
    operation->has_null_peer = operation->target == mpi.constants.proc_null;
    if (!window || operation->target < 0 || operation->target >= window->comm->peer_count)
        return;
    if (mpi.checks_memory) {
        epochs_check_transfer(&window->epochs, window->comm, frame);
        targets_check(window, frame);
    }
    bool only_fetches = call_has(call, ARG_OP) && call_argument(call, ARG_OP) == mpi.constants.no_op;
    bool writes = call_is(call, TRAIT_UPDATES) && !only_fetches;
    if (writes)
        operation_add_buffer(operation, call, false);
    uint64_t compared = call_argument(call, ARG_COMPAREBUF);
    if (compared) {
        // The standard lets the result replace the value that it is compared with.
        operation->is_in_place = compared == (uint64_t)call_argument(call, ARG_RECVBUF);
        operation_add(operation, false, compared, 1, handle_argument(HANDLE_DATATYPE, call, ARG_SENDTYPE));
    }
    operation_add_buffer(operation, call, true);
    operation->can_tell_target = writes && !compared && remote_access_can_tell(window, frame);
    operation_check(operation, frame->thread);
    if (writes)
        remote_access_write(window, frame);
}

// A program may send one constant any number of times in an epoch, and the first of them keeps it pending.
static bool repeats_a_send(struct window *window, const struct operation *operation)
{
    const struct piece *piece = operation->pieces.items;
    if (operation->pieces.count != 1 || piece->is_received)
        return false;
    uint64_t facts[] = {operation->target, piece->address, piece->count, (uint64_t)piece->layout};
    uint64_t key = hash_bytes(facts, sizeof facts);
    bool repeats = map_get(&window->lone_sends, key);
    map_put(&window->lone_sends, key, true);
    return repeats;
}

void one_sided_end(struct mpi_frame *frame)
{
    struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    struct operation *operation = frame->operation;
    if (!window)
        return;
    if (mpi.checks_memory && !operation->has_null_peer) {
        epochs_note_transfer(&window->epochs, frame);
        remote_access_tell_reach(window, frame);
    }
    for (const struct piece *piece = operation->pieces.items; piece < operation->pieces.items + operation->pieces.count;
         piece++)
        if (piece->is_received)
            nostore_note_get(window, layout_span(piece->layout, piece->address, piece->count));
    if (!call_is(frame->call, TRAIT_UPDATES) && operation->pieces.count)
        remote_access_get(window, frame);
    if (!call_has(frame->call, ARG_NEWREQUEST)) {
        if (!operation->pieces.count || repeats_a_send(window, operation)) {
            operation_count_start(operation, frame);
            operation_deliver(operation, ARRIVED_UNKNOWN);
            return;
        }
        operation_start(operation, frame);
    } else if (window->operations.count == window->operations.capacity) {
        finish_operations(window, NO_RANK);
    }
    operation->references++;
    *VECTOR_PUSH(&window->operations) = operation;
}

static struct window *window_of(const struct mpi_frame *frame)
{
    struct handle *freed = frame->handles.count ? handle_find(HANDLE_WIN, frame->handles.items[0]) : NULL;
    return freed ? freed->window : handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
}

struct comm *window_comm(const struct mpi_frame *frame)
{
    const struct window *window = window_of(frame);
    return window ? window->comm : NULL;
}

// The operation says only what the call waits for.
void window_synchronise_begin(struct mpi_frame *frame)
{
    struct window *window = window_of(frame);
    if (window && mpi.checks_memory) {
        epochs_check_synchronisation(&window->epochs, frame);
        check_scope(window, frame);
        nostore_check(window, frame);
        if (call_has(frame->call, ARG_GROUP))
            nocheck_call_begins(window, frame);
    }
    if (window && mpi.checks_memory && call_has(frame->call, ARG_FREE)) {
        shared_window_stop(window);
        memcheck_unguard_window(window);
    }
    if (!window || !call_is(frame->call, TRAIT_WAITS))
        return;
    struct operation *operation = frame_operation(frame);
    operation->comm = comm_retain(window->comm);
    operation->is_collective = frame->function->action == ACTION_FENCE;
    operation->target = (int)call_argument(frame->call, ARG_TARGET);
}

void window_synchronise_end(struct mpi_frame *frame)
{
    struct window *window = window_of(frame);
    enum mpi_action action = frame->function->action;
    int64_t is_over = true;
    call_read(frame->call, ARG_FLAG, 0, &is_over);
    if (!window || !is_over)
        return;
    if (mpi.checks_memory)
        epochs_note_synchronisation(&window->epochs, frame);
    if (mpi.checks_memory && call_has(frame->call, ARG_GROUP))
        nocheck_call_ends(window, frame);
    nostore_synchronised(window, frame);
    remote_access_synchronised(window, frame);
    if (action == ACTION_EXPOSE || action == ACTION_ACCESS)
        return;
    bool has_target = call_has(frame->call, ARG_TARGET);
    int64_t target = call_argument(frame->call, ARG_TARGET);
    if (action != ACTION_EXPOSURE_END && (!has_target || target >= 0))
        finish_operations(window, has_target ? (int)target : ANY_RANK);
    if ((action == ACTION_FENCE || action == ACTION_EXPOSURE_END) && !window->is_exact &&
        !(call_has(frame->call, ARG_FREE) && window->is_shared))
        window_define_all(window);
}

void window_sync_end(struct mpi_frame *frame)
{
    const struct window *window = window_of(frame);
    if (window)
        nostore_synchronised(window, frame);
    if (window && window->is_shared && !window->is_exact)
        window_define_all(window);
}

void window_epoch_failed(struct mpi_frame *frame)
{
    const struct window *window = window_of(frame);
    if (window && mpi.checks_memory && call_has(frame->call, ARG_GROUP))
        nocheck_call_ends(window, frame);
}
