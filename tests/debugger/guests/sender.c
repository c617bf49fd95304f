// Rank 0 sends two numbers, of which one is undefined.
#include <mpi.h>
#include <stdio.h>

int size_of_world(void)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

int main(int argc, char **argv)
{
    int rank, numbers[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    numbers[0] = 5 - rank;
    if (rank == 0) MPI_Send(numbers, 2, MPI_INT, 1, 0, MPI_COMM_WORLD); // sends
    if (rank == 1) MPI_Recv(numbers, 2, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) printf("got %d\n", numbers[0]);
    return MPI_Finalize();
}
