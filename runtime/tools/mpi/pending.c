// Marks the buffers of unfinished operations in shadow memory, so that the program's accesses to them are caught.
//
// A mark does not say whose it is, and several sends may share a buffer. Operations that share bytes are flagged, and
// only they pay for marking the others' bytes again when they finish.
#include "runtime/core/probes.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"

static VECTOR(struct operation *) lifted_operations;
static unsigned lifting_frames;

static bool set_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    const struct piece *piece = context;
    if (piece->is_marked)
        shadow_set_pending(start, length, piece->is_received ? SHADOW_NO_ACCESS : SHADOW_NO_WRITE);
    else
        shadow_clear_pending(start, length);
    return true;
}

static void write_marks(struct piece *piece)
{
    layout_walk(piece->layout, piece->address, piece->count, set_run, piece);
}

// Both are the same whole buffer, and `other` has marked it.
static bool is_twin(const struct operation *operation, const struct operation *other)
{
    const struct piece *a = operation->pieces.items, *b = other->pieces.items;
    return operation->pieces.count == 1 && other->pieces.count == 1 && b->is_marked && a->address == b->address &&
           a->count == b->count && a->layout == b->layout && a->is_received == b->is_received;
}

void pending_mark(struct operation *operation, size_t first, size_t count)
{
    // The library's own accesses are checked then, and they are what a pending buffer is for.
    if (process.options.mpi_internals)
        return;
    for (struct operation *other = active_operations; operation->shares_bytes && other; other = other->older) {
        if (other == operation || !spans_meet(other->span, operation->span))
            continue;
        other->shares_bytes = true;
        if (is_twin(operation, other))
            break;
    }
    // Received pieces go last, so that a buffer used in place ends up with their stricter mark.
    for (int received = 0; received < 2; received++) {
        for (struct piece *piece = operation->pieces.items + first; piece < operation->pieces.items + first + count;
             piece++) {
            if (piece->is_received == received && !piece->is_wild) {
                piece->is_marked = true;
                write_marks(piece);
            }
        }
    }
}

void pending_unmark(struct operation *operation, size_t first, size_t count)
{
    struct operation *others = operation->shares_bytes ? active_operations : NULL;
    for (const struct operation *other = others; other; other = other->older) {
        if (other != operation && is_twin(operation, other)) {
            operation->pieces.items[0].is_marked = false;
            return;
        }
    }
    for (size_t i = first; i < first + count; i++) {
        struct piece *piece = &operation->pieces.items[i];
        if (piece->is_marked) {
            piece->is_marked = false;
            write_marks(piece);
        }
    }
    for (struct operation *other = others; other; other = other->older)
        for (size_t i = 0; spans_meet(other->span, operation->span) && i < other->pieces.count; i++)
            if (other->pieces.items[i].is_marked)
                write_marks(&other->pieces.items[i]);
}

static bool run_lacks(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    return *(uint64_t *)context - start >= length;
}

struct operation *pending_owner(uint64_t address)
{
    for (struct operation *operation = active_operations; operation; operation = operation->older) {
        for (size_t i = 0;
             spans_meet(operation->span, (struct extent){address, address + 1}) && i < operation->pieces.count; i++) {
            const struct piece *piece = &operation->pieces.items[i];
            if (piece->is_marked && !layout_walk(piece->layout, piece->address, piece->count, run_lacks, &address))
                return operation;
        }
    }
    return NULL;
}

stack_id pending_posted_at(uint64_t address)
{
    lock_acquire(&mpi.lock);
    const struct operation *owner = pending_owner(address);
    stack_id stack = owner ? owner->posted_at : 0;
    lock_release(&mpi.lock);
    return stack;
}

void pending_lift_for_reduction(struct mpi_frame *frame)
{
    // Partial results lie in the receive buffers, and a peer may have stored them there.
    if (!frame->has_lifted_marks) {
        frame->has_lifted_marks = true;
        lifting_frames++;
        if (frame->operation && frame->operation->runs_user_op)
            buffers_define(frame->operation, 0, frame->operation->pieces.count, UINT64_MAX);
    }
    for (struct operation *operation = active_operations; operation; operation = operation->older) {
        if (!operation->runs_user_op || !operation->pieces.count || !operation->pieces.items[0].is_marked)
            continue;
        pending_unmark(operation, 0, operation->pieces.count);
        buffers_define(operation, 0, operation->pieces.count, UINT64_MAX);
        operation->references++;
        *VECTOR_PUSH(&lifted_operations) = operation;
    }
}

void pending_restore(struct mpi_frame *frame)
{
    frame->has_lifted_marks = false;
    if (--lifting_frames)
        return;
    for (size_t i = 0; i < lifted_operations.count; i++) {
        struct operation *operation = lifted_operations.items[i];
        if (operation->is_active)
            pending_mark(operation, 0, operation->pieces.count);
        operation_release(operation);
    }
    lifted_operations.count = 0;
}
