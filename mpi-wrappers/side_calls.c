// The MPI calls that a wrapper makes beside the program's own, or in its place.
#include "mpi-wrappers/wrappers.h"

#include <limits.h>

static MPI_Comm comm_of(const struct mpi_call *call)
{
    return HANDLE_FROM(MPI_Comm, call_argument(call, ARG_COMM));
}

static void get_status(struct side_call *side)
{
    MPI_Status status;
    int is_finished = 0, is_cancelled = 0;
    side->is_finished =
        PMPI_Request_get_status(HANDLE_FROM(MPI_Request, side->request), &is_finished, &status) == MPI_SUCCESS &&
        is_finished;
    if (!side->is_finished)
        return;
    PMPI_Test_cancelled(&status, &is_cancelled);
    side->arrival = is_cancelled ? (struct arrival){.is_cancelled = true} : status_arrival(&status);
}

void side_calls_run(struct mpi_call *call)
{
    for (; call->side_call.kind != SIDE_NONE; runtime_side_call_made(call)) {
        channel_progress();
        switch (call->side_call.kind) {
        case SIDE_BARRIER:
            PMPI_Barrier(comm_of(call));
            break;
        case SIDE_FLUSH:
            PMPI_Win_flush((int)call_argument(call, ARG_TARGET), HANDLE_FROM(MPI_Win, call_argument(call, ARG_WIN)));
            break;
        case SIDE_GET_STATUS:
            get_status(&call->side_call);
            break;
        case SIDE_SUM:
            packets_start_sum(call);
            break;
        default:
            break;
        }
    }
}

// No library buffers a message whose count is too large for an int.
bool sends_synchronously(const struct mpi_call *call)
{
    return mpigrind_wrappers.synchronises_sends && call_argument(call, ARG_SENDCOUNT) <= INT_MAX &&
           call_argument(call, ARG_RECVCOUNT) <= INT_MAX;
}

static int exchange(const struct mpi_call *call, const void *data, int count, MPI_Datatype type)
{
    MPI_Request send;
    int result = PMPI_Issend(data, count, type, (int)call_argument(call, ARG_DEST),
                             (int)call_argument(call, ARG_SENDTAG), comm_of(call), &send);
    if (result != MPI_SUCCESS)
        return result;
    result =
        PMPI_Recv(call_pointer(call, ARG_RECVBUF), (int)call_argument(call, ARG_RECVCOUNT),
                  HANDLE_FROM(MPI_Datatype, call_argument(call, ARG_RECVTYPE)), (int)call_argument(call, ARG_SOURCE),
                  (int)call_argument(call, ARG_RECVTAG), comm_of(call), call_pointer(call, ARG_STATUS));
    int sent = PMPI_Wait(&send, MPI_STATUS_IGNORE);
    return result != MPI_SUCCESS ? result : sent;
}

int sendrecv_synchronously(const struct mpi_call *call)
{
    const void *data = call_pointer(call, ARG_SENDBUF);
    int count = (int)call_argument(call, ARG_SENDCOUNT), size = 0, position = 0;
    MPI_Datatype type = HANDLE_FROM(MPI_Datatype, call_argument(call, ARG_SENDTYPE));
    if (call->function->position[ARG_SENDBUF] != call->function->position[ARG_RECVBUF])
        return exchange(call, data, count, type);
    int result = PMPI_Pack_size(count, type, comm_of(call), &size);
    void *packed = scratch_allocate(size, 1);
    if (result == MPI_SUCCESS)
        result = PMPI_Pack(data, count, type, packed, size, &position, comm_of(call));
    if (result == MPI_SUCCESS)
        result = exchange(call, packed, position, MPI_PACKED);
    scratch_free(packed);
    return result;
}
