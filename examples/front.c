// A flame front crosses a row of cells, which the ranks share. Burning cells cost far more than the rest, so one rank
// after another holds the others up, although each does the same work in all. docs/waits.md walks through it.
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 20000, STEPS_PER_RANK = 4, BURN_ROUNDS = 30 };

// With a ghost cell on the left.
static double heat[1 + CELLS];

static void diffuse(void)
{
    for (int cell = CELLS; cell > 0; cell--)
        heat[cell] += (heat[cell - 1] - heat[cell]) / 4;
}

static void burn(int first, int count)
{
    for (int cell = first; cell < first + count; cell++)
        for (int round = 0; round < BURN_ROUNDS; round++)
            heat[cell] += (1 - heat[cell]) / 16;
}

static double total_heat(void)
{
    double own = 0, total = 0;
    for (int cell = 1; cell <= CELLS; cell++)
        own += heat[cell];
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double total = 0;
    for (int step = 0; step < size * STEPS_PER_RANK; step++) {
        diffuse();
        MPI_Sendrecv(&heat[CELLS], 1, MPI_DOUBLE, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0, &heat[0], 1,
                     MPI_DOUBLE, rank ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (step / STEPS_PER_RANK == rank)
            burn(1 + step % STEPS_PER_RANK * (CELLS / STEPS_PER_RANK), CELLS / STEPS_PER_RANK);
        total = total_heat();
    }
    if (rank == 0)
        printf("total heat %.1f\n", total);
    return MPI_Finalize();
}
