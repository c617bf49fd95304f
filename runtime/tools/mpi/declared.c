// Holds a buffer against the bounds of the variable that it starts in.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/services/variables/variables.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/misuse/misuse.h"

// Displacements that were made from addresses may lead to other variables. They were not if the part that leaves this
// one starts in it, or if the first element fits in it. With an extent of the program's choice that takes two.
static bool is_meant_for_one_variable(const struct piece *piece, const struct room *room)
{
    const struct layout *layout = piece->layout;
    uint64_t enough = 1 + layout->has_chosen_extent;
    if (!layout->may_reach_anywhere)
        return true;
    if (piece->address < room->low)
        return false;
    if (layout_span(layout, piece->address, 1).end > room->high)
        return layout->anchor < (int64_t)(room->high - piece->address);
    return piece->count > enough && layout_span(layout, piece->address, enough).end <= room->high;
}

static void report(struct thread *thread, char *text)
{
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    misuse_report_text(thread, (struct finding){.kind = FINDING_MPI_BUFFER_OVERRUN, .stack = frame_stack(frame)}, text);
}

static void report_overrun(struct thread *thread, const struct operation *operation, const struct piece *piece,
                           const struct overrun *overrun)
{
    char where[512];
    variables_describe_overrun(overrun, where, sizeof where);
    mpi_thread_of(thread)->frame->has_bad_argument = true;
    report(thread, xasprintf("%s buffer of %s reaches %s of a variable\nIts count is %" PRIu64
                             ", and its datatype has an extent of %" PRId64 " bytes\n%s",
                             piece->is_received ? "Receive" : "Send", operation->function->name,
                             overrun->outside < overrun->inside ? "before the start" : "past the end", piece->count,
                             piece->layout->extent, where));
}

bool declared_check(struct thread *thread, const struct operation *operation, const struct piece *piece)
{
    struct extent span = layout_span(piece->layout, piece->address, piece->count);
    struct overrun overrun;
    // A vector with a negative stride still has its first block at the buffer's address.
    overrun.inside = max_u64(span.start, piece->address);
    if (process.options.ignores_bounds || (span.start < piece->address && piece->layout->may_reach_anywhere))
        return true;
    if (!variables_may_hold(thread, overrun.inside) || !variables_find_room(thread, 0, overrun.inside, &overrun.room)) {
        if (variables_known.has_frames)
            declared_check_heap_type(thread, operation, piece);
        return true;
    }
    if (span.start >= overrun.room.low && span.end <= overrun.room.high) {
        if (piece->address >= overrun.room.low)
            declared_check_type(thread, operation, piece, &overrun.room);
        return true;
    }
    if (!is_meant_for_one_variable(piece, &overrun.room))
        return true;
    overrun.outside = span.start < overrun.room.low ? span.start : overrun.room.high;
    report_overrun(thread, operation, piece, &overrun);
    return false;
}

bool declared_check_range(struct mpi_frame *frame, const char *what, uint64_t start, uint64_t size)
{
    struct overrun overrun;
    struct variable variable;
    // PGAS libraries expose a whole data section, whose first symbol belongs to the C runtime and has no DWARF.
    if (process.options.ignores_bounds || !variables_overrun(frame->thread, start, size, &overrun) ||
        (!overrun.room.frame_address &&
         !(variables_identify(&overrun.room, start, true, &variable) && variable.element_size)))
        return true;
    char where[512];
    variables_describe_overrun(&overrun, where, sizeof where);
    frame->has_bad_argument = true;
    report(frame->thread, xasprintf("%s of %s reaches past the end of a variable\nIt has %" PRIu64 " bytes\n%s", what,
                                    frame->function->name, size, where));
    return false;
}
