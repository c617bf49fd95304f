// Packing sends nothing, so undefined data is no finding yet: its state goes with it, and is checked if it is sent.
#include <inttypes.h>

#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/misuse/arguments.h"

struct copy {
    uint64_t packed;
    bool is_unpacking;
};

void packing_begin(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    if (!mpi.checks_memory || !call_read(call, ARG_POSITION, 0, &frame->position))
        return;
    struct operation *operation = frame_operation(frame);
    operation_add_buffer(operation, call, frame->function->action == ACTION_UNPACK);
    operation_check(operation, frame->thread);
    int64_t room = call_argument(call, ARG_SIZE) - frame->position;
    if (frame->position >= 0 && operation->bytes_sent && (int64_t)operation->bytes_sent > room &&
        !call_is(call, TRAIT_CONVERTS))
        misuse_hold(
            frame, FINDING_MPI_INVALID_ARGUMENT, 0, "%s leaves room for %" PRId64 " bytes, but the data has %" PRIu64,
            argument_name(frame->function, frame->function->position[ARG_SIZE]).text, room, operation->bytes_sent);
    if (frame->position >= 0 && room > 0 && !call_is(call, TRAIT_CONVERTS))
        buffers_check_range(frame, "Packed buffer", call_argument(call, ARG_BASE) + frame->position,
                            min_u64(room, operation->bytes_sent + operation->bytes_received));
}

static bool copy_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    struct copy *copy = context;
    if (copy->is_unpacking)
        shadow_copy(start, copy->packed, length);
    else if (content != CONTENT_PADDING)
        shadow_copy(copy->packed, start, length);
    copy->packed += length;
    return true;
}

void packing_end(struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    int64_t end;
    if (!operation || !operation->pieces.count || call_is(frame->call, TRAIT_CONVERTS) ||
        !call_read(frame->call, ARG_POSITION, 0, &end))
        return;
    const struct piece *piece = operation->pieces.items;
    struct copy copy = {call_argument(frame->call, ARG_BASE) + frame->position, piece->is_received};
    // Any other length means that the library's format is not the plain bytes in order.
    if (!piece->is_wild && (uint64_t)(end - frame->position) == piece->count * piece->layout->size)
        layout_walk(piece->layout, piece->address, piece->count, copy_run, &copy);
}
