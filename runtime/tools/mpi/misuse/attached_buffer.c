// A library may send a small message at once, and never notice that its buffer is too small or gone.
#include "runtime/tools/mpi/misuse/attached_buffer.h"

#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/misuse/arguments.h"
#include "runtime/tools/mpi/misuse/misuse.h"

static uint64_t largest_size;
static uint64_t latest_start; // 0 if it is automatic or empty
// A communicator or session has had a buffer of its own, so a send need not use the latest.
static bool has_several;

void attached_buffer_note(struct mpi_frame *frame)
{
    int64_t size = call_argument(frame->call, ARG_SIZE);
    has_several |= frame->function->position[ARG_BASE] != 1;
    latest_start = 0;
    if (attaches_automatic_buffer(frame->call)) {
        largest_size = UINT64_MAX;
    } else if (size > 0) {
        latest_start = call_argument(frame->call, ARG_BASE);
        largest_size = max_u64(largest_size, size);
        buffers_check_range(frame, "Buffer", latest_start, size);
    }
}

void attached_buffer_check_send(struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    if (!mpi.checks_memory || operation->is_persistent || !operation->bytes_sent)
        return;
    if (operation->bytes_sent > largest_size)
        misuse_report(frame->thread, FINDING_MPI_BUFFER_OVERRUN, 0,
                      "The message of %s does not fit the attached buffer\nIt has %lu bytes, and MPI_Buffer_attach has "
                      "given at most %lu",
                      frame->function->name, operation->bytes_sent, largest_size);
    else if (!has_several)
        buffers_check_range(frame, "Attached buffer", latest_start, 1);
}
