// build: mpicc -O1 -g
// run: -np 3
// Epochs with and without MPI_MODE_NOCHECK, whose groups differ, so that the ranks have opened different numbers of
// them. The hint no_locks allows them all.
#include <mpi.h>
#include <stdio.h>

static int rank, cell;
static MPI_Win window;

static void put_once(int origin, int target, int mode)
{
    MPI_Group world, peer;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, rank == origin ? &target : &origin, &peer);
    if (rank == target)
        MPI_Win_post(peer, mode, window);
    if (mode)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_start(rank == origin ? peer : MPI_GROUP_EMPTY, rank == origin ? mode : 0, window);
    if (rank == origin)
        MPI_Accumulate(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_complete(window);
    if (rank == target)
        MPI_Win_wait(window);
    // MPICH counts posts without looking at their ranks, so that of a later epoch must not come early.
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
}

int main(int argc, char **argv)
{
    MPI_Info hints;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "no_locks", "true");
    MPI_Win_create(&cell, sizeof cell, sizeof cell, hints, MPI_COMM_WORLD, &window);
    for (int step = 0; step < 15; step++)
        put_once(step % 3, (step + 1 + step / 7 % 2) % 3, step % 5 < 2 ? MPI_MODE_NOCHECK : 0);
    if (rank == 0)
        printf("%d\n", cell);
    MPI_Win_free(&window);
    MPI_Info_free(&hints);
    MPI_Finalize();
    return 0;
}
