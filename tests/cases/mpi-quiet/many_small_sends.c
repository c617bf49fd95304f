// build: mpicc -O1 -g
// run: -np 1
// More sends that finish at once than MPICH has requests for. It gives them all one handle. A buffer may be changed as
// soon as its own request has been waited for.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    enum { COUNT = 300000 };
    int first = 1, arrived = 0;
    MPI_Init(&argc, &argv);
    MPI_Request *requests = malloc(COUNT * sizeof(MPI_Request)), receive;
    MPI_Irecv(&arrived, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &receive);
    MPI_Isend(&first, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
    for (int i = 1; i < COUNT; i++)
        MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    first = 2;
    for (int i = 1; i < COUNT; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    free(requests);
    return MPI_Finalize() || arrived != 1;
}
