// Finds the undefined arguments of a call: in registers and on the stack from C, and in variables from Fortran.
#include "runtime/core/port.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/misuse/arguments.h"

// The pointers that are sure to be followed. Another may be only a value, as an attribute is.
static bool is_followed(const struct mpi_function *function, unsigned number)
{
    return function->width[number] || number == function->position[ARG_SENDBUF] ||
           number == function->position[ARG_RECVBUF] || number == function->position[ARG_BASE];
}

// How many handles the call reads through that pointer.
static int64_t handles_read(const struct mpi_call *call, unsigned number)
{
    const struct mpi_function *function = call->function;
    if (number == function->position[ARG_REQUESTS])
        return call_has(call, ARG_LENGTH) ? call_argument(call, ARG_LENGTH) : 1;
    return number == function->position[ARG_FREE] ||
           (number == function->position[ARG_HANDLE] && function->action == ACTION_COMMIT);
}

// Bytes that are not addressable are the business of other checks.
static bool memory_is_undefined(uint64_t start, uint64_t size, origin_id *origin)
{
    uint64_t offset = shadow_find(start, size, SHADOW_UNDEFINED | SHADOW_NO_READ);
    if (offset == size || shadow_find(start + offset, 1, SHADOW_NO_READ) == 0)
        return false;
    *origin = shadow_origin(start + offset);
    return true;
}

static bool value_is_undefined(const struct mpi_entry *entry, unsigned index, unsigned size, origin_id *origin)
{
    if (index >= REGISTER_ARGUMENT_COUNT)
        return memory_is_undefined(arch_argument_address(entry->stack_pointer, index), size, origin);
    *origin = entry->origins[index];
    return entry->tainted >> index & 1 && entry->undefined[index] << (64 - 8 * size);
}

// A call fills in only those members of a status that apply to it, so any defined byte lets it pass.
static bool status_is_undefined(uint64_t start, uint64_t size, origin_id *origin)
{
    for (uint64_t offset = size; offset--;)
        if (!memory_is_undefined(start + offset, 1, origin))
            return false;
    return true;
}

static bool is_undefined(const struct mpi_call *call, const struct mpi_entry *entry, unsigned number, origin_id *origin)
{
    const struct mpi_function *function = call->function;
    bool is_pointer = function->type[number] == PARAMETER_POINTER;
    int64_t length = is_pointer ? handles_read(call, number) : 1;
    if (number == function->position[ARG_GIVENSTATUS] &&
        status_is_undefined(entry_argument(entry, number - 1), function->width[number], origin))
        return true;
    if (entry->is_by_reference)
        return length > 0 &&
               memory_is_undefined(entry_argument(entry, number - 1), length * FORTRAN_INTEGER_SIZE, origin);
    if (is_pointer && !is_followed(function, number))
        return false;
    return value_is_undefined(entry, number - 1, function->size[number], origin) ||
           (is_pointer && length > 0 &&
            memory_is_undefined(call->arguments[number], length * function->width[number], origin));
}

static COLD void report(struct mpi_frame *frame, unsigned number, origin_id origin)
{
    struct finding finding = {.kind = FINDING_MPI_INVALID_ARGUMENT, .stack = frame_stack(frame), .access_size = number};
    finding.is_about_undefined = true;
    memcheck_describe_origin(&finding, origin);
    misuse_report_text(frame->thread, finding,
                       xasprintf("%s is uninitialised", argument_name(frame->function, number).text));
    frame->has_bad_argument = true;
}

// The set of arguments that are worth a look. In most calls from C it is empty.
static unsigned doubtful_arguments(const struct mpi_entry *entry, const struct mpi_function *function)
{
    unsigned on_stack = ~0U << (REGISTER_ARGUMENT_COUNT + 1);
    unsigned to_inputs = 1U << function->position[ARG_REQUESTS] | 1U << function->position[ARG_FREE] |
                         1U << function->position[ARG_HANDLE] | 1U << function->position[ARG_GIVENSTATUS];
    unsigned doubtful = entry->is_by_reference ? ~0U : entry->tainted << 1 | on_stack | to_inputs;
    return doubtful & ~1U & ~function->optional;
}

void undefined_arguments_check(struct mpi_frame *frame, const struct mpi_entry *entry)
{
    for (unsigned left = doubtful_arguments(entry, frame->function); left; left &= left - 1) {
        unsigned number = __builtin_ctz(left);
        origin_id origin = 0;
        if (number > MOST_ARGUMENTS || !frame->function->size[number])
            break;
        if (is_undefined(frame->call, entry, number, &origin) && !(arguments_ignored(frame) >> number & 1))
            report(frame, number, origin);
    }
}
