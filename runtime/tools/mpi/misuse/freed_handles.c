// Remembers the handles that were freed last, in a direct-mapped cache for each kind.
//
// A handle that the table merely lacks proves nothing: it may be one of the library's predefined objects.
#include "runtime/tools/mpi/misuse/freed_handles.h"

#include <stdio.h>

#include "runtime/tools/mpi/misuse/arguments.h"

enum { SLOT_COUNT = 256 };

static struct freed_handle {
    int64_t value;
    stack_id made_at; // 0 in an empty slot
} slots[HANDLE_KIND_COUNT][SLOT_COUNT];
static bool has_freed_more_than_requests;

static struct freed_handle *slot_of(enum handle_kind kind, int64_t value)
{
    return &slots[kind][ledger_hash(kind, value) % SLOT_COUNT];
}

void freed_handles_add(enum handle_kind kind, int64_t value, stack_id made_at)
{
    *slot_of(kind, value) = (struct freed_handle){value, made_at};
    has_freed_more_than_requests |= kind != HANDLE_REQUEST;
}

void freed_handles_forget(enum handle_kind kind, int64_t value)
{
    if (slot_of(kind, value)->value == value)
        slot_of(kind, value)->made_at = 0;
}

stack_id freed_handle_origin(const struct mpi_frame *frame, enum handle_kind kind, int64_t value)
{
    const struct freed_handle *slot = slot_of(kind, value);
    // A callback is given the handles of freed objects, and a call that the wrappers do not know may reissue one.
    return slot->value == value && !frame->outer && !mpi.has_lost_count ? slot->made_at : 0;
}

static void check(struct mpi_frame *frame, unsigned number, enum handle_kind kind, int64_t value, size_t index)
{
    stack_id made_at = freed_handle_origin(frame, kind, value);
    if (!made_at || arguments_ignored(frame) >> number & 1)
        return;
    char place[40] = "";
    if (frame->handles.count > 1)
        snprintf(place, sizeof place, " at index %zu", index);
    misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, made_at, "%s%s is a handle that has been %s",
                argument_name(frame->function, number).text, place,
                kind == HANDLE_REQUEST ? "completed or freed" : "freed");
}

void freed_handles_check(struct mpi_frame *frame)
{
    const struct mpi_function *function = frame->function;
    if (frame->has_bad_argument)
        return;
    unsigned freed = function->position[ARG_FREE], requests = function->position[ARG_REQUESTS];
    for (size_t i = 0; (freed || requests) && i < frame->handles.count; i++)
        check(frame, freed | requests, freed ? function->handle_kind : HANDLE_REQUEST, frame->handles.items[i], i);
    // Requests by value are left out, since MPI_Grequest_complete may follow MPI_Request_free.
    for (unsigned number = 1; has_freed_more_than_requests && number <= MOST_ARGUMENTS && function->size[number];
         number++)
        if (function->type[number] < HANDLE_KIND_COUNT && function->type[number] != HANDLE_REQUEST)
            check(frame, number, function->type[number], frame->call->arguments[number], 0);
}
