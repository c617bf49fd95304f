// The lengths and arrays that a datatype is made from. A library copies them unseen, and the damage shows much later.
#include <inttypes.h>

#include "runtime/core/space.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/mpi/misuse/arguments.h"
#include "runtime/tools/mpi/misuse/freed_handles.h"

static void hold(struct mpi_frame *frame, unsigned number, const char *problem, int64_t value)
{
    misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, 0, "%s %s %" PRId64, argument_name(frame->function, number).text,
                problem, value);
}

// Where a block has no elements, its displacement and type decide nothing.
static bool is_of_empty_block(const struct mpi_call *call, unsigned number, uint64_t index)
{
    int64_t block_length = call_has(call, ARG_SENDCOUNT) ? call_argument(call, ARG_SENDCOUNT) : 1;
    if (number != call->function->position[ARG_SENDCOUNTS])
        call_read(call, ARG_SENDCOUNTS, index, &block_length);
    return !block_length;
}

static void check_array(struct mpi_frame *frame, unsigned number, int64_t length)
{
    uint64_t start = frame->call->arguments[number], width = frame->function->width[number], size = length * width;
    uint64_t readable = shadow_find(start, size, SHADOW_NO_READ);
    if (readable < size) {
        hold(frame, number, start ? "reaches unaddressable byte(s) at index" : "is NULL, but its length is",
             start ? (int64_t)(readable / width) : length);
        return;
    }
    struct overrun overrun;
    if (!process.options.ignores_bounds && variables_overrun(frame->thread, start, size, &overrun)) {
        hold(frame, number, "reaches past the end of a variable at index",
             (int64_t)((overrun.outside - start) / width));
        return;
    }
    for (uint64_t at = 0; (at += shadow_find(start + at, size - at, SHADOW_UNDEFINED)) < size; at++) {
        if (!is_of_empty_block(frame->call, number, at / width)) {
            hold(frame, number, "is uninitialised at index", (int64_t)(at / width));
            return;
        }
    }
}

static void check_block_lengths(struct mpi_frame *frame, int64_t length)
{
    const struct mpi_call *call = frame->call;
    unsigned width = call_width(call, ARG_SENDCOUNTS);
    int64_t batch[256];
    for (int64_t done = 0; done < length && !frame->held; done += COUNT_OF(batch)) {
        int64_t count = (int64_t)min_u64(length - done, COUNT_OF(batch));
        if (!guest_read(batch, call_argument(call, ARG_SENDCOUNTS) + done * width, count * width))
            return;
        for (int64_t i = 0; i < count; i++)
            if (element_at(batch, width, i) < 0)
                hold(frame, frame->function->position[ARG_SENDCOUNTS], "is negative at index", done + i);
    }
}

static void check_types(struct mpi_frame *frame, int64_t length)
{
    unsigned number = frame->function->position[ARG_SENDTYPES];
    int64_t type;
    for (int64_t i = 0; i < length && !frame->held && call_read(frame->call, ARG_SENDTYPES, i, &type); i++) {
        stack_id made_at = freed_handle_origin(frame, HANDLE_DATATYPE, type);
        if ((made_at || !type || type == mpi.constants.null_handles[HANDLE_DATATYPE]) &&
            !is_of_empty_block(frame->call, number, i))
            misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, made_at, "%s has a %s datatype at index %" PRId64,
                        argument_name(frame->function, number).text, made_at ? "freed" : "null", i);
    }
}

void constructor_check(struct mpi_frame *frame)
{
    const struct mpi_function *function = frame->function;
    int64_t length = call_argument(frame->call, ARG_LENGTH), block_length = call_argument(frame->call, ARG_SENDCOUNT);
    if (!mpi.checks_memory || !length)
        return;
    if (length < 0 || block_length < 0) {
        hold(frame, function->position[length < 0 ? ARG_LENGTH : ARG_SENDCOUNT], "must not be negative, but is",
             length < 0 ? length : block_length);
        return;
    }
    for (unsigned number = 1; number <= MOST_ARGUMENTS; number++)
        if (function->width[number] && number != function->position[ARG_NEW])
            check_array(frame, number, length);
    if (call_has(frame->call, ARG_SENDCOUNTS))
        check_block_lengths(frame, length);
    if (call_has(frame->call, ARG_SENDTYPES))
        check_types(frame, length);
}
