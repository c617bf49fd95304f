// Windows, and the one-sided operations that are unfinished on them.
//
// Where all of a window's ranks exchange notes, exactly the bytes that they write become defined. Otherwise any byte
// may have been written, so all of them are defined when it is exposed and at each active synchronisation.
#include "runtime/tools/mpi/windows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/mailbox.h"
#include "runtime/tools/mpi/misuse/epochs.h"
#include "runtime/tools/mpi/misuse/misuse.h"

struct region_of_window {
    uint64_t start, end;
    uint64_t block; // the heap block that it has pinned, or 0
};

struct window {
    struct comm *comm; // its own; the identity is the key of its notes
    uint64_t base;     // 0 in a dynamic window, whose displacements are addresses
    int64_t unit;
    VECTOR(struct region_of_window) regions;
    struct epochs epochs;
    bool is_exact, is_shared;
    VECTOR(struct operation *) operations;
    struct map lone_sends; // the operations that only read one buffer, by a hash of it and their target
};

static VECTOR(struct window *) windows;

static void define_all(const struct window *window)
{
    for (size_t i = 0; mpi.checks_memory && i < window->regions.count; i++)
        shadow_define(window->regions.items[i].start, window->regions.items[i].end - window->regions.items[i].start);
}

static void read_note(const struct note *note)
{
    for (size_t i = 0; i < windows.count; i++) {
        const struct window *window = windows.items[i];
        uint64_t start = window->base + note->displacement * window->unit + note->offset;
        for (size_t j = 0; window->comm->identity == note->window && j < window->regions.count; j++) {
            struct extent written = {max_u64(start, window->regions.items[j].start),
                                     min_u64(start + note->length, window->regions.items[j].end)};
            if (written.start < written.end)
                shadow_define(written.start, written.end - written.start);
        }
    }
}

// Notes for a window or region that a call is still making must wait for it.
static bool is_memory_being_exposed(void)
{
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next)
        if (thread->frame && thread->frame->function->action == ACTION_WINDOW)
            return true;
    return false;
}

void windows_take_notes(void)
{
    if (!windows.count || !mpi.checks_memory || is_memory_being_exposed() || mailbox_read(read_note))
        return;
    for (size_t i = 0; i < windows.count; i++)
        define_all(windows.items[i]);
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
    windows_take_notes();
    finish_operations(window, ANY_RANK);
    for (size_t i = 0; i < windows.count; i++)
        if (windows.items[i] == window)
            windows.items[i] = windows.items[--windows.count];
    for (size_t i = 0; i < window->regions.count; i++)
        memcheck_unpin_block(window->regions.items[i].block);
    epochs_clear(&window->epochs);
    comm_release(window->comm);
    free(window->regions.items);
    free(window->operations.items);
    free(window);
}

void window_check_memory(struct mpi_frame *frame)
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
    window_check_memory(frame);
    // No rank leaves the call before all have entered it, and so have their boxes.
    if (mpi.checks_memory)
        mailbox_open();
}

static void add_region(const struct mpi_frame *frame, struct window *window, uint64_t start)
{
    int64_t size = call_argument(frame->call, ARG_SIZE);
    // Memory that the library allocated for the window is the library's to free.
    bool is_programs = mpi.checks_memory && size > 0 && call_has(frame->call, ARG_BASE);
    *VECTOR_PUSH(&window->regions) = (struct region_of_window){
        start, start + size, is_programs ? memcheck_pin_block(start, call_stack_capture(frame->thread, 0, 0)) : 0};
    if (!window->is_exact && mpi.checks_memory)
        shadow_define(start, size);
}

// A rank may load and store the parts of all the ranks in a shared window, and only its own in any other.
static void guard_allocated_memory(const struct mpi_frame *frame, const struct window *window)
{
    const struct window_part own = {(int64_t)window->base, call_argument(frame->call, ARG_SIZE)};
    const struct window_part *parts = window->is_shared ? frame->call->window_parts : &own;
    stack_id stack = call_stack_capture(frame->thread, 0, 0);
    for (int i = 0; parts && i < (window->is_shared ? window->comm->peer_count : 1); i++)
        memcheck_guard_window_part(window, parts[i].base, parts[i].size, stack);
}

// Since MPI 4.1, MPI_Win_shared_query may give access to other ranks' parts of any window.
void window_query_end(struct mpi_frame *frame)
{
    const struct window *window =
        call_is(frame->call, TRAIT_SHARED) ? handle_argument(HANDLE_WIN, frame->call, ARG_WIN) : NULL;
    if (window && !window->is_shared && mpi.checks_memory)
        memcheck_unguard_window(window);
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
    *window = (struct window){.comm = comm_duplicate(frame->operation),
                              .base = base,
                              .unit = call_has(call, ARG_UNIT) ? call_argument(call, ARG_UNIT) : 1,
                              .is_shared = call_is(call, TRAIT_SHARED),
                              .is_exact = !call_is(call, TRAIT_SHARED)};
    for (int i = 0; i < comm->peer_count && window->is_exact; i++)
        window->is_exact = mailbox_reaches(comm->world_ranks[i]);
    add_region(frame, window, base);
    if (mpi.checks_memory && call_has(call, ARG_NEWBASE))
        guard_allocated_memory(frame, window);
    *VECTOR_PUSH(&windows) = handle->window = window;
}

void window_attach_end(struct mpi_frame *frame)
{
    struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    if (window)
        add_region(frame, window, call_argument(frame->call, ARG_BASE));
}

void window_detach_end(struct mpi_frame *frame)
{
    struct window *window = handle_argument(HANDLE_WIN, frame->call, ARG_WIN);
    windows_take_notes();
    for (size_t i = 0; window && i < window->regions.count; i++) {
        if (window->regions.items[i].start == (uint64_t)call_argument(frame->call, ARG_BASE)) {
            memcheck_unpin_block(window->regions.items[i].block);
            window->regions.items[i] = window->regions.items[--window->regions.count];
            break;
        }
    }
}

struct posting {
    int rank;
    struct note note;
};

static bool post_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    struct posting *posting = context;
    struct note *note = &posting->note;
    if (note->offset + note->length != start) {
        if (note->length && !mailbox_post(posting->rank, note))
            return false;
        note->offset = (int64_t)start;
        note->length = 0;
    }
    note->length += length;
    return true;
}

// Before the data can land, so that the target never sees it first.
static void tell_target(const struct window *window, const struct mpi_call *call)
{
    const struct layout *layout = handle_argument(HANDLE_DATATYPE, call, ARG_TARGETTYPE);
    int64_t count = call_has(call, ARG_TARGETCOUNT) ? call_argument(call, ARG_TARGETCOUNT) : 1;
    struct posting posting = {comm_world_rank(window->comm, call_argument(call, ARG_TARGET)),
                              {.window = window->comm->identity, .displacement = call_argument(call, ARG_TARGETDISP)}};
    if (layout && count > 0 && mailbox_reaches(posting.rank) && layout_walk(layout, 0, count, post_run, &posting) &&
        posting.note.length)
        mailbox_post(posting.rank, &posting.note);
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
    if (mpi.checks_memory)
        epochs_check_transfer(&window->epochs, window->comm, frame);
    bool only_fetches = call_has(call, ARG_OP) && call_argument(call, ARG_OP) == mpi.constants.no_op;
    if (call_is(call, TRAIT_UPDATES) && !only_fetches) {
        operation_add_buffer(operation, call, false);
        if (mpi.checks_memory)
            tell_target(window, call);
    }
    uint64_t compared = call_argument(call, ARG_COMPAREBUF);
    if (compared) {
        // The standard lets the result replace the value that it is compared with.
        operation->is_in_place = compared == (uint64_t)call_argument(call, ARG_RECVBUF);
        operation_add(operation, false, compared, 1, handle_argument(HANDLE_DATATYPE, call, ARG_SENDTYPE));
    }
    operation_add_buffer(operation, call, true);
    operation_check(operation, frame->thread);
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
    if (mpi.checks_memory && !operation->has_null_peer)
        epochs_note_transfer(&window->epochs, frame);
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
    if (window && mpi.checks_memory)
        epochs_check_synchronisation(&window->epochs, frame);
    if (window && mpi.checks_memory && call_has(frame->call, ARG_FREE))
        memcheck_unguard_window(window);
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
    if (action == ACTION_EXPOSE || action == ACTION_ACCESS)
        return;
    bool has_target = call_has(frame->call, ARG_TARGET);
    int64_t target = call_argument(frame->call, ARG_TARGET);
    if (action != ACTION_EXPOSURE_END && (!has_target || target >= 0))
        finish_operations(window, has_target ? (int)target : ANY_RANK);
    if ((action == ACTION_FENCE || action == ACTION_EXPOSURE_END) && !window->is_exact)
        define_all(window);
}
