// What the wrappers' files share. They run in the guest in library mode, where a PMPI function is the real one.
// A handle from the program may be bad, so nothing here uses one until the real call has accepted it.
#pragma once

// Programs built against older versions of Open MPI still call the functions that MPI 3 removed.
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
#include <stddef.h>

#include "common/formats/requests.h"

#define HANDLE_VALUE(handle) ((int64_t)(intptr_t)(handle))
#define HANDLE_FROM(type, value) ((type)(intptr_t)(value))

enum { SCOPE_STATUSES = 16 };

// One call, on its wrapper's stack. The wrapper fills in the arguments, and passes on what call_begin() leaves there.
struct scope {
    struct mpi_call call;
    MPI_Status statuses[SCOPE_STATUSES]; // in place of ignored ones
    MPI_Status *many_statuses;
    struct moved_path *moved_paths; // see spawn.c
};

extern const struct mpi_function wrapped_functions[];
extern struct mpi_wrappers mpigrind_wrappers;

void call_begin(struct scope *scope, const struct mpi_function *function);
void call_end(struct scope *scope, int result);

static inline void *call_pointer(const struct mpi_call *call, enum mpi_role role)
{
    return (void *)(intptr_t)call_argument(call, role);
}

// Memory from the guest's heap; ends the process if there is none.
void *scratch_allocate(size_t count, size_t size);
void scratch_free(void *block);

// What a finished receive brought, if it was not cancelled.
struct arrival status_arrival(const MPI_Status *status);
// Before MPI_Waitall: waits for its standard sends one at a time, and leaves their requests as they are.
void requests_poll_sends(const struct mpi_call *call);
// After a successful wait or test: tells the runtime which requests it finished.
void requests_report_completed(const struct mpi_call *call);
// After a successful call with ARG_NEWREQUEST.
void request_make_unique(struct mpi_call *call);

// After the runtime has replaced the commands of a spawn; and after the real call, if that set scope->moved_paths.
void spawn_move_paths(struct scope *scope);
void spawn_free_paths(struct scope *scope);
// Makes the side calls that the runtime asks for, if it does.
void side_calls_run(struct mpi_call *call);
static inline void side_calls_make(struct mpi_call *call)
{
    if (call->side_call.kind != SIDE_NONE)
        side_calls_run(call);
}

// For --mpi-sync-sends: whether an MPI_Sendrecv or its kin is to be made by the second function.
bool sends_synchronously(const struct mpi_call *call);
int sendrecv_synchronously(const struct mpi_call *call);

// In MPI_Init. The channel closes by itself in MPI_Finalize.
void channel_open(MPI_Group world);
// Sends and receives what it can without waiting, and lets the library make progress.
void channel_progress(void);

// Packets travel on `channel` between these two, if this is called at all.
void packets_start(MPI_Comm channel, struct packet_slots *slots);
void packets_stop(void);
void packets_progress(void);
void packets_start_sum(const struct mpi_call *call);

void world_join(void);
void session_join(const void *session);
void world_leave(void);
void comm_describe(MPI_Comm comm);
void group_describe(MPI_Group group);

void types_describe_predefined(void);
// For a type that is ready for use. With `is_new`, the program has just been given the handle.
void type_describe(MPI_Datatype type, bool is_new, bool is_borrowed);
void types_describe_contents(MPI_Datatype outer, const MPI_Datatype *inner);
