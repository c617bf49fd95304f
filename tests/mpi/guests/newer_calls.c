// Uses what MPI 4.1 added, correctly but for one line. Two ranks.
#include <mpi.h>
#include <stdlib.h>

// The linters have only an older mpi.h.
#if MPI_VERSION >= 5

enum { COUNT = 2 };

static volatile int seen;

static void send_buffered(MPI_Comm comm, int peer)
{
    int sent = 1, received = 0;
    MPI_Bsend(&sent, 1, MPI_INT, peer, 0, comm);
    MPI_Recv(&received, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
}

static void use_automatic_buffers(int peer)
{
    void *buffer = NULL;
    int size = 0, *unset_size = malloc(sizeof *unset_size);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 1 << 20);
    send_buffered(MPI_COMM_WORLD, peer);
    MPI_Buffer_flush();
    MPI_Buffer_detach(&buffer, &size);

    MPI_Request flush;
    MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, *unset_size & 1);
    send_buffered(MPI_COMM_WORLD, peer);
    MPI_Comm_iflush_buffer(MPI_COMM_WORLD, &flush);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Comm_detach_buffer(MPI_COMM_WORLD, &buffer, &size);
    free(unset_size);
}

enum peek { PEEK_ALL, PEEK_ANY, PEEK_SOME, PEEK_NONE };

// A request that is seen to be finished has delivered its data, though it is still to be freed.
static void exchange(int peer, enum peek how)
{
    int sent[COUNT] = {1, 2}, *received = malloc(sizeof sent), is_done = 0, indices[COUNT] = {0};
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    for (int i = 0; i < COUNT; i++) {
        received[i] = 0;
        MPI_Irecv(&received[i], 1, MPI_INT, peer, i, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Send(&sent[i], 1, MPI_INT, peer, i, MPI_COMM_WORLD);
    while (how == PEEK_ALL && !is_done)
        MPI_Request_get_status_all(COUNT, requests, &is_done, statuses);
    while (how == PEEK_ANY && !is_done)
        MPI_Request_get_status_any(COUNT, requests, indices, &is_done, MPI_STATUS_IGNORE);
    while (how == PEEK_SOME && !is_done)
        MPI_Request_get_status_some(COUNT, requests, &is_done, indices, statuses);
    if (how != PEEK_NONE)
        seen = received[indices[0]];
    else
        seen = *(volatile int *)&received[1]; // too early
    MPI_Waitall(COUNT, requests, statuses);
    free(received);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    use_automatic_buffers(1 - rank);
    for (enum peek how = PEEK_ALL; how <= PEEK_NONE; how++)
        exchange(1 - rank, how);
    MPI_Finalize();
    return 0;
}

#endif
