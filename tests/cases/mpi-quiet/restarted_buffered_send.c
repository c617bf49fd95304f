// build: mpicc -O1 -g
// run: -np 2
// Starts a persistent buffered send again while its last message is still under way. Open MPI then puts another
// handle in the program's variable.
#include <mpi.h>
#include <stdio.h>

enum { LENGTH = 1 << 14,
       ROUNDS = 4 };

static int data[LENGTH];
static char attached[ROUNDS * (sizeof data + MPI_BSEND_OVERHEAD)];

static void send_all(void)
{
    MPI_Request request;
    MPI_Bsend_init(data, LENGTH, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    for (int round = 0; round < ROUNDS; round++) {
        data[0] = round;
        if (round % 2)
            MPI_Startall(1, &request);
        else
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

int main(int argc, char **argv)
{
    int rank, size;
    void *detached;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Buffer_attach(attached, sizeof attached);
    if (rank == 0)
        send_all();
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; rank == 1 && round < ROUNDS; round++) {
        MPI_Recv(data, LENGTH, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("%d\n", data[0]);
    }
    MPI_Buffer_detach(&detached, &size);
    MPI_Finalize();
    return 0;
}
