// build: mpicc -O1 -g
// run: --track-fds=yes -np 2
// MPI and its launcher leave descriptors open, and none of them is the program's.
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
