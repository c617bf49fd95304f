// usage: moving_load STEPS STEPS_PER_TURN EXTRA_ROUNDS
//
// In each step one rank after another runs `react` before an Allreduce, and `refine` before a halo exchange. All ranks
// then run `diffuse`, so that is what the late rank is really running while the others wait.
#include <mpi.h>
#include <stdlib.h>

#define WORK(name)                                                                                                     \
    __attribute__((noinline)) static void name(long rounds)                                                            \
    {                                                                                                                  \
        for (long i = 0; i < rounds; i++)                                                                              \
            __asm__ volatile("");                                                                                      \
    }

WORK(react)
WORK(refine)
WORK(diffuse)

enum { COMMON_ROUNDS = 20000 };

static void exchange_halos(int rank, int size)
{
    MPI_Request requests[4];
    int halos[4] = {0};
    for (int side = 0; side < 2; side++) {
        int peer = (rank + (side ? 1 : size - 1)) % size;
        MPI_Irecv(&halos[side], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(&halos[2 + side], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, (MPI_Status[4]){0});
}

int main(int argc, char **argv)
{
    int rank, size, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long steps = strtol(argv[1], NULL, 10), turn = strtol(argv[2], NULL, 10), extra = strtol(argv[3], NULL, 10);
    for (long step = 0; step < steps; step++) {
        react(step / turn % size == rank ? extra : 0);
        diffuse(COMMON_ROUNDS);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        refine((step / turn + 1) % size == rank ? extra / 2 : 0);
        diffuse(COMMON_ROUNDS);
        exchange_halos(rank, size);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
