// Which requests a wait or test has finished, and giving each operation a request handle of its own.
#include "mpi-wrappers/wrappers.h"

struct arrival status_arrival(const MPI_Status *status)
{
    // The first call is much the quicker, but its result is an int.
    int count = 0;
    PMPI_Get_count(status, MPI_BYTE, &count);
    MPI_Count bytes = count;
    if (count < 0)
        PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return (struct arrival){bytes < 0 ? INT64_MAX : bytes, status->MPI_SOURCE, status->MPI_TAG, false};
}

static void report_completed(int index, const MPI_Status *status)
{
    // The status of anything but a receive may be unwritten.
    if (runtime_request_completed(index, NULL))
        return;
    int is_cancelled = 0;
    PMPI_Test_cancelled(status, &is_cancelled);
    struct arrival arrival = is_cancelled ? (struct arrival){.is_cancelled = true} : status_arrival(status);
    runtime_request_completed(index, &arrival);
}

void requests_report_completed(const struct mpi_call *call)
{
    const int *flag = call_pointer(call, ARG_FLAG), *indices = call_pointer(call, ARG_INDICES);
    const MPI_Status *statuses = call_pointer(call, ARG_STATUS);
    if (flag && !*flag)
        return;
    int count = 1;
    if (call->function->action == ACTION_COMPLETE_SOME)
        count = *(const int *)call_pointer(call, ARG_OUTCOUNT);
    else if (call->function->action == ACTION_COMPLETE_ALL && call_has(call, ARG_LENGTH))
        count = (int)call_argument(call, ARG_LENGTH);
    for (int i = 0; i < count; i++)
        report_completed(indices ? indices[i] : i, &statuses[i]);
}

// A failure is left for the real call to meet.
static bool is_unfinished(MPI_Request request)
{
    MPI_Status status;
    int is_finished = 0;
    return PMPI_Request_get_status(request, &is_finished, &status) == MPI_SUCCESS && !is_finished;
}

static void poll_send(const MPI_Request *requests, int64_t index)
{
    if (!is_unfinished(requests[index]))
        return;
    runtime_polls_send(index);
    while (is_unfinished(requests[index]))
        continue;
    runtime_polls_send(NO_POLLED_SEND);
}

// A send with no receive may have been buffered, and only the library knows. Inside MPI_Waitall nobody can ask it, so
// such a send could never be told from a slow message beside it, and no deadlock could be proved.
void requests_poll_sends(const struct mpi_call *call)
{
    for (int64_t first = 0; first < call_argument(call, ARG_LENGTH); first += REQUESTS_IN_MASK)
        for (uint64_t sends = runtime_sends_to_poll(first); sends; sends &= sends - 1)
            poll_send(call_pointer(call, ARG_REQUESTS), first + __builtin_ctzll(sends));
}

// A library may have room for only so many requests: MPICH 4.0 for about 260,000.
enum { MOST_STAND_INS = 32768 };
static _Atomic int stand_in_count;

// A stand-in's state is the source and tag of the status that it replaces.
static int stand_in_query(void *state, MPI_Status *status)
{
    status->MPI_SOURCE = (int32_t)((uintptr_t)state >> 32);
    status->MPI_TAG = (int32_t)(uintptr_t)state;
    status->MPI_ERROR = MPI_SUCCESS;
    PMPI_Status_set_cancelled(status, 0);
    return PMPI_Status_set_elements_x(status, MPI_BYTE, 0);
}

static int stand_in_free(void *state)
{
    (void)state;
    stand_in_count--;
    return MPI_SUCCESS;
}

static int stand_in_cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

// Libraries give one shared handle to all the operations that finish at once, such as small sends. A wait would then
// not say which buffer is free again, so all but the first get a finished generalised request in its place.
void request_make_unique(struct mpi_call *call)
{
    MPI_Request *request = call_pointer(call, ARG_NEWREQUEST);
    bool has_counted_status = call_has(call, ARG_RECVBUF) && call->function->action == ACTION_FILE;
    if (call_has(call, ARG_SOURCE))
        has_counted_status = call_argument(call, ARG_SOURCE) != MPI_PROC_NULL;
    if (call_is(call, TRAIT_PERSISTENT) || has_counted_status || call_has(call, ARG_MESSAGE) ||
        call->function->action == ACTION_LOCAL || !runtime_request_is_taken(HANDLE_VALUE(*request)))
        return;

    MPI_Status status;
    status.MPI_SOURCE = MPI_PROC_NULL;
    status.MPI_TAG = MPI_ANY_TAG;
    int is_finished = 0;
    if (stand_in_count >= MOST_STAND_INS) {
        call->shares_request = !is_unfinished(*request);
        return;
    }
    if (PMPI_Test(request, &is_finished, &status) != MPI_SUCCESS || !is_finished)
        return;
    stand_in_count++;
    uintptr_t state = (uintptr_t)(uint32_t)status.MPI_SOURCE << 32 | (uint32_t)status.MPI_TAG;
    if (PMPI_Grequest_start(stand_in_query, stand_in_free, stand_in_cancel, (void *)state, request) == MPI_SUCCESS)
        PMPI_Grequest_complete(*request);
}
