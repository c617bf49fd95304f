// Checks a one-sided call's target against the window's size there, and against its own buffers.
#include "runtime/tools/mpi/windows/targets.h"

#include <inttypes.h>

#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/windows/remote_access.h"

static struct block block_in(const struct mpi_call *call, enum mpi_role count, enum mpi_role type)
{
    return (struct block){0, call_has(call, count) ? call_argument(call, count) : 1,
                          handle_argument(HANDLE_DATATYPE, call, type)};
}

struct block target_block(const struct mpi_call *call)
{
    return block_in(call, ARG_TARGETCOUNT, ARG_TARGETTYPE);
}

static void check_bounds(const struct window *window, struct mpi_frame *frame, struct block target)
{
    const struct window_note *there = remote_access_window_at(window, frame->operation->target);
    if (frame->held || !there || !target.count || !target.layout->parts.count)
        return;
    struct extent span =
        layout_span(target.layout, call_argument(frame->call, ARG_TARGETDISP) * (uint64_t)there->unit, target.count);
    // Only the target knows more of a dynamic window: see remote_access_tell_reach().
    if (there->is_dynamic && span.start < process.page_size)
        misuse_hold(frame, FINDING_MPI_BUFFER_OVERRUN, 0,
                    "%s reaches outside the target's window\nIn a dynamic window the displacement is an address, "
                    "from MPI_Get_address on the target",
                    frame->function->name);
    if (there->is_dynamic)
        return;
    if ((int64_t)span.start >= 0 && (int64_t)span.end <= there->size)
        return;
    misuse_hold(frame, FINDING_MPI_BUFFER_OVERRUN, 0,
                "%s reaches outside the target's window\nIt covers bytes %" PRId64 " to %" PRId64
                ", and the window of rank %d has %" PRId64,
                frame->function->name, (int64_t)span.start, (int64_t)span.end - 1, shown_rank(there->head.source),
                there->size);
    misuse_relate_held(frame,
                       (struct related_stack){RELATED_PEER, "The window was made", note_site(&there->head).stack});
}

static void check_overlap(struct mpi_frame *frame, struct block target)
{
    int64_t offset;
    if (!frame->held && target.count && layout_overlaps_itself(target.layout, target.count, &offset))
        misuse_hold(frame, FINDING_MPI_BUFFER_OVERLAP, 0,
                    "Target buffer of %s overlaps itself\nIts datatype covers the byte at offset %" PRId64 " twice",
                    frame->function->name, offset);
}

// As in a message, the data may be less than there is room for.
static void check_types(struct mpi_frame *frame, struct block from, struct block to, bool is_to_target)
{
    if (frame->held || !from.layout || !to.layout || from.count < 0 || to.count < 0)
        return;
    struct digest data = signature_digest(from.layout->signature, from.count * from.layout->size);
    struct digest room = signature_digest(to.layout->signature, to.count * to.layout->size);
    enum likeness likeness = digest_fits(&data, to.layout->signature, room.bytes);
    if (likeness == LIKENESS_SAME)
        return;
    misuse_hold(frame, FINDING_MPI_TYPE_MISMATCH, 0, "The two sides of %s %s\nThe %s gives %s\nThe %s has room for %s",
                frame->function->name, likeness == LIKENESS_NONE ? "do not match" : "differ in sign",
                is_to_target ? "origin" : "target", digest_text(&data).text, is_to_target ? "target" : "origin",
                digest_text(&room).text);
    if (likeness == LIKENESS_SIGNS_DIFFER)
        misuse_make_held_warning(frame);
}

void targets_check(const struct window *window, struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    struct block target = target_block(call);
    if (!target.layout || target.count < 0)
        return;
    check_bounds(window, frame, target);
    bool only_fetches = call_has(call, ARG_OP) && call_argument(call, ARG_OP) == mpi.constants.no_op;
    if (call_has(call, ARG_SENDBUF) && !only_fetches) {
        check_types(frame, block_in(call, ARG_SENDCOUNT, ARG_SENDTYPE), target, true);
        check_overlap(frame, target);
    }
    if (call_has(call, ARG_RECVBUF))
        check_types(frame, target, block_in(call, ARG_RECVCOUNT, ARG_RECVTYPE), false);
}
