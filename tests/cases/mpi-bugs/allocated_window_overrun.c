// build: mpicc -O1 -g
// run: -np 2
// Accesses just outside the memory that MPI allocates for windows. In a shared window, a neighbour's part is no overrun.
// EXPECT: any("0 bytes after a window of size 80 alloc'd" in f['detail'] for f in json['findings'])
#include <mpi.h>

static volatile double seen;

int main(int argc, char **argv)
{
    int rank, unit;
    volatile double *own, *first;
    MPI_Aint size;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_Win_allocate(10 * sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    MPI_Win_fence(0, window);
    own[0] = own[9] = 1;
    seen = own[10]; // BUG: InvalidRead on 0,1
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_Win_allocate_shared(10 * sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &first);
    MPI_Win_fence(0, window);
    seen = rank ? own[-1] : own[10];
    seen = first[19];
    first[20] = 1; // BUG: InvalidWrite on 0,1
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
