// Checks the places where a call will store a status, a number or a handle. The library's own stores are not checked.
#include <strings.h>

#include "runtime/core/module.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/misuse/arguments.h"

// MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE are static variables in Fortran, and libraries name them as they like
// within the prefix that MPI reserves.
static bool may_be_ignored_status(struct thread *thread, uint64_t address, uint64_t size)
{
    struct overrun overrun;
    struct variable variable;
    return module_at(address) &&
           !(variables_overrun(thread, address, size, &overrun) &&
             variables_identify(&overrun.room, address, true, &variable) && strncasecmp(variable.name, "mpi", 3) != 0);
}

// With mpif.h nothing stops a scalar from being passed as a status, or one status as an array of them.
static void check_from_fortran(struct mpi_frame *frame, const struct mpi_entry *entry)
{
    const struct mpi_call *call = frame->call;
    bool has_array = call_has(call, ARG_LENGTH) && frame->function->action == ACTION_COMPLETE_ALL;
    int64_t length = has_array ? call_argument(call, ARG_LENGTH) : 1;
    if (has_array && length > 0)
        buffers_check_range(frame, "Array of requests",
                            entry_argument(entry, frame->function->position[ARG_REQUESTS] - 1),
                            length * FORTRAN_INTEGER_SIZE);
    if (!call_has(call, ARG_STATUS) || length <= 0 || frame->function->action == ACTION_COMPLETE_SOME)
        return;
    uint64_t address = entry_argument(entry, frame->function->position[ARG_STATUS] - 1);
    uint64_t size = length * call_width(call, ARG_STATUS);
    if (!may_be_ignored_status(frame->thread, address, size))
        buffers_check_range(frame, has_array ? "Array of statuses" : "Status", address, size);
}

// The compiler has checked the types, which leaves memory that is freed or was allocated too small.
static void check_from_c(struct mpi_frame *frame, const struct mpi_entry *entry)
{
    static const enum mpi_role results[] = {ARG_STATUS,  ARG_FLAG,       ARG_NEW,        ARG_NEWTOO,
                                            ARG_NEWBASE, ARG_NEWREQUEST, ARG_NEWMESSAGE, ARG_RESULT};
    const struct mpi_call *call = frame->call;
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        enum mpi_role role = results[i];
        if (!call_has(call, role))
            continue;
        uint64_t address = call_argument(call, role);
        bool is_the_wrappers = address >= (uint64_t)call && address < entry->stack_pointer;
        bool is_array =
            role == ARG_STATUS && call_has(call, ARG_LENGTH) && frame->function->action != ACTION_COMPLETE_ANY;
        unsigned size = call_width(call, role);
        if (!is_the_wrappers && !is_array && address && shadow_find(address, size, SHADOW_NO_READ) < size)
            buffers_check_range(frame, role == ARG_STATUS ? "Status" : "Result", address, size);
    }
}

void results_check(struct mpi_frame *frame, const struct mpi_entry *entry)
{
    if (entry->is_by_reference)
        check_from_fortran(frame, entry);
    else
        check_from_c(frame, entry);
}
