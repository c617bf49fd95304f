// Prints the one-way time in nanoseconds of the fastest of many series of messages between two ranks.
// usage: ping_pong BYTES ROUNDS
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// Many short series, so that some escape whatever else the machine does.
enum { SERIES = 100 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, bytes = (int)strtol(argv[1], NULL, 10), rounds = (int)strtol(argv[2], NULL, 10);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *buffer = calloc(bytes, 1);
    double best = 1e9;
    for (int series = 0; series < SERIES; series++) {
        double start = MPI_Wtime();
        for (int turn = 0; turn < 2 * rounds; turn++) {
            if (turn % 2 == rank)
                MPI_Send(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        double seconds = (MPI_Wtime() - start) / (2 * rounds);
        best = seconds < best ? seconds : best;
    }
    if (rank == 0)
        printf("%.0f\n", best * 1e9);
    free(buffer);
    MPI_Finalize();
    return 0;
}
