// See scope.h.
#include "runtime/tools/mpi/misuse/scope.h"

#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/operation.h"

static bool is_on_own_stack(const struct mpi_frame *frame, uint64_t address)
{
    uint64_t call = (uint64_t)frame->call;
    return address > call && address < frame->thread->stack_high && call >= frame->thread->stack_low;
}

struct local_scope scope_of(const struct mpi_frame *frame, uint64_t address)
{
    if (!mpi.checks_memory || !is_on_own_stack(frame, address))
        return (struct local_scope){0};
    struct holding_frame holder;
    if (!call_stack_frame_holding(frame->thread, 0, address, &holder))
        return (struct local_scope){.thread = frame->thread->number};
    return (struct local_scope){frame->thread->number, holder.function, holder.frame_address};
}

bool scope_has_ended(const struct mpi_frame *frame, struct local_scope scope, uint64_t address)
{
    uint64_t callers_stack_pointer = mpi_thread_of(frame->thread)->entry.stack_pointer;
    if (scope.thread != frame->thread->number)
        return false;
    if (address < callers_stack_pointer && is_on_own_stack(frame, callers_stack_pointer))
        return true;
    struct local_scope now = scope_of(frame, address);
    return scope.function && now.function &&
           (now.function != scope.function || now.frame_address != scope.frame_address);
}

void scope_check_operation(const struct mpi_frame *frame, struct operation *operation)
{
    if (!operation || !operation->is_active || !scope_has_ended(frame, operation->scope, operation->span.start))
        return;
    operation->scope = (struct local_scope){0};
    misuse_report(
        frame->thread, FINDING_MPI_PENDING_ACCESS, operation->posted_at,
        "The buffer of an unfinished %s has gone out of scope before %s\nIt is a local variable of a function "
        "that has returned. Complete the operation before that.",
        operation->function->name, frame->function->name);
}
