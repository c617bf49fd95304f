// build: mpicc -O1 -g
// run: --tool=callgrind -np 2
// MPI_Wtime has no wrapper, and is still a leaf that is counted at each of its call sites.
// EXPECT: calls('MPI_Wtime') == [1300, 1300] and callees('MPI_Wtime') == {} and own('MPI_Wtime', 'Ir') == [0, 0]
// EXPECT: sorted(row['calls'] for row in json['mpi_calls'] if row['function'] == 'MPI_Wtime') == [[300, 300], [1000, 1000]]
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int goes_back = 0;
    for (int i = 0; i < 1000; i++) {
        double start = MPI_Wtime();
        if (i < 300)
            goes_back |= MPI_Wtime() < start;
    }
    MPI_Finalize();
    return goes_back;
}
