// build: mpicc -O1 -g
// run: --tool=callgrind --collect-atstart=no -np 2
// MPI_Pcontrol turns counting on and off, often enough that the runtime changes how it counts.
// EXPECT: calls('kernel') == [300, 300]
#include <mpi.h>

static volatile int total;

__attribute__((noipa)) static void kernel(void) { total++; }

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 300; i++) {
        kernel();
        MPI_Pcontrol(1);
        kernel();
        MPI_Pcontrol(0);
    }
    MPI_Finalize();
    return 0;
}
