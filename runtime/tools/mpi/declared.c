// Holds a buffer against the declaration of the variable that it starts in.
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

static void report(struct thread *thread, enum finding_kind kind, char *text)
{
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    misuse_report_text(thread, (struct finding){.kind = kind, .stack = frame_stack(frame)}, text);
}

static const char *direction_of(const struct piece *piece)
{
    return piece->is_received ? "Receive" : "Send";
}

static void report_overrun(struct thread *thread, const struct operation *operation, const struct piece *piece,
                           const struct overrun *overrun)
{
    char where[512];
    variables_describe_overrun(overrun, where, sizeof where);
    mpi_thread_of(thread)->frame->has_bad_argument = true;
    report(thread, FINDING_MPI_BUFFER_OVERRUN,
           xasprintf("%s buffer of %s reaches %s of a variable\nIts count is %" PRIu64
                     ", and its datatype has an extent of %" PRId64 " bytes\n%s",
                     direction_of(piece), operation->function->name,
                     overrun->outside < overrun->inside ? "before the start" : "past the end", piece->count,
                     piece->layout->extent, where));
}

static bool types_agree(struct number_type sent, const struct variable *variable, uint64_t bytes)
{
    if (variable->class == VALUE_OTHER || variable->element_size == 1 || sent.class == VALUE_OTHER || sent.size == 1)
        return true;
    bool is_whole_number = variable->class == VALUE_INTEGER || variable->class == VALUE_LOGICAL;
    if (is_whole_number != (sent.class == VALUE_INTEGER || sent.class == VALUE_LOGICAL))
        return false;
    // Programs split and join integers on purpose, and pass complex numbers as pairs.
    if (is_whole_number)
        return sent.size == variable->element_size || bytes == variable->size;
    return (sent.size >> (sent.class == VALUE_COMPLEX)) ==
           (variable->element_size >> (variable->class == VALUE_COMPLEX));
}

// Old codes carve arrays of several types out of one work array, and their procedures see each as what it holds.
static bool may_be_work_space(struct thread *thread, const struct piece *piece, const struct variable *variable,
                              struct number_type sent)
{
    uint64_t numbers = piece->count * piece->layout->size / sent.size;
    bool counts_its_elements = piece->address == variable->start && sent.size != variable->element_size &&
                               numbers == variable->size / variable->element_size;
    return variable->rank && !counts_its_elements &&
           variables_may_view_as(call_stack_site(thread, 0), sent.class, sent.size);
}

static void check_type(struct thread *thread, const struct operation *operation, const struct piece *piece,
                       const struct room *room)
{
    struct number_type sent = signature_number_type(piece->layout->signature);
    struct variable variable;
    if (sent.class == VALUE_OTHER || piece->layout->may_reach_anywhere ||
        !variables_identify(room, piece->address, false, &variable) || variable.is_ambiguous)
        return;
    // A COMMON block may travel as a whole, through its first member.
    bool covers_other_members =
        variable.start + variable.size < room->high &&
        layout_span(piece->layout, piece->address, piece->count).end > variable.start + variable.size;
    if (covers_other_members || types_agree(sent, &variable, piece->count * piece->layout->size) ||
        may_be_work_space(thread, piece, &variable, sent))
        return;
    static const char *const nouns[] = {[VALUE_INTEGER] = "integers",
                                        [VALUE_REAL] = "floating-point numbers",
                                        [VALUE_COMPLEX] = "complex numbers",
                                        [VALUE_LOGICAL] = "logical values"};
    report(thread, FINDING_MPI_BUFFER_TYPE,
           xasprintf("%s buffer of %s is not of its datatype\nThe datatype holds %s, and the variable %s of %" PRIu64
                     " bytes\n%s",
                     direction_of(piece), operation->function->name, sent.name, nouns[variable.class],
                     variable.element_size, variable_text(&variable, piece->address).text));
}

bool declared_check(struct thread *thread, const struct operation *operation, const struct piece *piece)
{
    struct extent span = layout_span(piece->layout, piece->address, piece->count);
    struct overrun overrun;
    // A vector with a negative stride still has its first block at the buffer's address.
    overrun.inside = max_u64(span.start, piece->address);
    if (process.options.ignores_bounds || !variables_may_hold(thread, overrun.inside) ||
        (span.start < piece->address && piece->layout->may_reach_anywhere) ||
        !variables_find_room(thread, 0, overrun.inside, &overrun.room))
        return true;
    if (span.start >= overrun.room.low && span.end <= overrun.room.high) {
        if (piece->address >= overrun.room.low)
            check_type(thread, operation, piece, &overrun.room);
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
    report(frame->thread, FINDING_MPI_BUFFER_OVERRUN,
           xasprintf("%s of %s reaches past the end of a variable\nIt has %" PRIu64 " bytes\n%s", what,
                     frame->function->name, size, where));
    return false;
}
