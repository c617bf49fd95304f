// build: mpicc -O1 -g
// run: -np 2 --track-origins=yes --mpi-uninit-sends=all
// Misuse of buffers that the simplest checks miss, each beside a correct use of the same calls.
// EXPECT: 'packs_a_gap' in related('origin') and 'shares_a_buffer' in related('posted')
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CASE __attribute__((noipa)) static void

static volatile int seen;
static int rank, peer, sink[64];

static void receive(int count, MPI_Datatype type)
{
    MPI_Recv(sink, count, type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Small sends finish at once, and libraries give them all one request handle.
CASE small_sends(int *data)
{
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++) MPI_Isend(&data[i], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    data[1] = 1;
    data[0] = 1; // BUG: MpiPendingAccess on 0,1
    data[2] = 1; // BUG: MpiPendingAccess on 0,1
    for (int i = 0; i < 3; i++) receive(1, MPI_INT);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    data[0] = data[2] = 2;
}

CASE shares_a_buffer(volatile int *data)
{
    MPI_Request requests[2];
    MPI_Isend((int *)data, 4, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend((int *)data + 2, 4, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
    receive(4, MPI_INT);
    receive(4, MPI_INT);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    data[1] = 1;
    data[2] = 1; // BUG: MpiPendingAccess on 0,1
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    data[3] = 1;
}

CASE overlaps(int *data)
{
    MPI_Request request;
    MPI_Sendrecv(data, 2, MPI_INT, peer, 0, data + 1, 2, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // BUG: MpiBufferOverlap on 0,1
    MPI_Irecv(data, 2, MPI_INT, peer, 0, MPI_COMM_WORLD, &request);
    MPI_Send(data + 1, 2, MPI_INT, peer, 0, MPI_COMM_WORLD); // BUG: MpiBufferOverlap on 0,1
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Datatype alternate;
    MPI_Type_vector(3, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Sendrecv(data, 1, alternate, peer, 0, data + 1, 1, alternate, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&alternate);
}

CASE packs_a_gap(void)
{
    int *values = malloc(2 * sizeof(int)), position = 0;
    char packed[8];
    values[0] = 1;
    MPI_Pack(values, 2, MPI_INT, packed, sizeof packed, &position, MPI_COMM_WORLD);
    MPI_Send(packed, 4, MPI_PACKED, peer, 0, MPI_COMM_WORLD);
    MPI_Send(packed, 8, MPI_PACKED, peer, 0, MPI_COMM_WORLD); // BUG: MpiUninitSend on 0,1
    receive(8, MPI_PACKED);
    receive(8, MPI_PACKED);
    free(values);
}

CASE one_sided(volatile int *data)
{
    int *exposed, got;
    MPI_Win win;
    MPI_Alloc_mem(4 * sizeof(int), MPI_INFO_NULL, &exposed);
    MPI_Win_create(exposed, 4 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    exposed[0] = 0;
    MPI_Win_fence(0, win);
    MPI_Put((int *)data, 1, MPI_INT, peer, 1, 1, MPI_INT, win);
    MPI_Get(&got, 1, MPI_INT, peer, 0, 1, MPI_INT, win);
    data[0] = 3; // BUG: MpiPendingAccess on 0,1
    seen = got;  // BUG: MpiPendingAccess on 0,1
    MPI_Win_fence(0, win);
    if (exposed[1] == 12345 || got == 12345) puts("unlikely");
    if (exposed[2] == 12345) // BUG: UninitCondition on 0,1
        puts("unlikely");
    MPI_Win_free(&win);
    MPI_Free_mem(exposed);
}

CASE gathers_too_much(int *data)
{
    int *all = malloc(3 * sizeof(int));
    MPI_Gather(data, 2, MPI_INT, all, 2, MPI_INT, 1, MPI_COMM_WORLD); // BUG: MpiBufferOverrun on 1
    free(all);
}

CASE results_without_room(void)
{
    MPI_Status *short_status = malloc(sizeof *short_status - 1);
    int *volatile flag = malloc(sizeof *flag);
    MPI_Probe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(sink, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, short_status); // BUG: MpiBufferOverrun on 0,1
    MPI_Iprobe(peer, 0, MPI_COMM_WORLD, flag, MPI_STATUS_IGNORE);
    free(flag);
    MPI_Iprobe(peer, 0, MPI_COMM_WORLD, flag, MPI_STATUS_IGNORE); // BUG: MpiBufferOverrun on 0,1
    free(short_status);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    int *data = calloc(8, sizeof *data);
    small_sends(data);
    shares_a_buffer(data);
    overlaps(data);
    packs_a_gap();
    one_sided(data);
    gathers_too_much(data);
    results_without_room();
    free(data);
    MPI_Finalize();
    return 0;
}
