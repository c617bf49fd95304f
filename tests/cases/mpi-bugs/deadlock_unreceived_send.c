// build: mpicc -O1 -g
// run: -np 2 --deadlock-timeout=1
// A wrong tag in an exchange. All that rank 0 waits for is matched, except one send that is too large to be buffered.
#include <mpi.h>

enum { COUNT = 1 << 18 };

static int out[COUNT], in[2][COUNT];

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in[i], COUNT, MPI_INT, !rank, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(out, COUNT, MPI_INT, !rank, rank ? i : 2 * i, MPI_COMM_WORLD, &requests[2 + i]);
    }
    MPI_Waitall(4, requests, statuses); // BUG: MpiDeadlock on 0,1
    MPI_Finalize();
    return 0;
}
