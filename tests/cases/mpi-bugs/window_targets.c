// build: mpicc -O1 -g
// run: -np 2
// One-sided calls that do not fit their target: memory that is not attached to a dynamic window, a datatype that writes
// a byte twice, and a promise that no rank would write.
// EXPECT: sum('none of the memory that rank 1 has attached' in f['detail'] for f in json['findings']) == 2
#include <mpi.h>

static int rank, data[4], memory[4096];

static void dynamic_window(void)
{
    MPI_Win window;
    MPI_Aint at;
    // Libraries check only the pages, if anything.
    int *attached = (int *)(((MPI_Aint)memory + 4095) & -4096);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, attached, sizeof data);
    MPI_Get_address(attached, &at);
    MPI_Bcast(&at, 1, MPI_AINT, 1, MPI_COMM_WORLD);
    for (int past = 0; past < 2; past++) {
        MPI_Win_fence(0, window);
        if (rank == 0 && !past)
            MPI_Put(data, 4, MPI_INT, 1, at, 4, MPI_INT, window);
        if (rank == 0 && past)
            MPI_Put(data, 3, MPI_INT, 1, at + 8, 3, MPI_INT, window); // BUG: MpiBufferOverrun on 0
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Get(data, 1, MPI_INT, 1, at + 12, 1, MPI_INT, window);
        MPI_Get(data + 1, 1, MPI_INT, 1, at + 16, 1, MPI_INT, window); // BUG: MpiBufferOverrun on 0
        MPI_Win_unlock(1, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_detach(window, attached);
    MPI_Win_free(&window);
}

static void fixed_window(void)
{
    MPI_Win window;
    MPI_Datatype shingles;
    MPI_Group world, peer;
    MPI_Type_vector(2, 2, 1, MPI_INT, &shingles);
    MPI_Type_commit(&shingles);
    MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    // Each rank in turn makes a promise that holds.
    for (int writer = 0; writer < 2; writer++) {
        MPI_Win_fence(rank == writer ? MPI_MODE_NOPUT : 0, window);
        if (rank == writer)
            MPI_Put(data, 4, MPI_INT, !rank, 0, 4, MPI_INT, window);
        else
            MPI_Get(data, 4, MPI_INT, !rank, 0, 1, shingles, window);
    }
    MPI_Win_fence(MPI_MODE_NOPUT, window); // BUG: MpiRmaEpoch on 1
    if (rank == 0)
        MPI_Put(data, 4, MPI_INT, 1, 0, 1, shingles, window); // BUG: MpiBufferOverlap on 0
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){!rank}, &peer);
    MPI_Win_post(peer, MPI_MODE_NOPUT, window); // BUG: MpiRmaEpoch on 0
    MPI_Win_start(peer, 0, window);
    if (rank == 1)
        MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
    MPI_Type_free(&shingles);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    dynamic_window();
    fixed_window();
    MPI_Finalize();
    return 0;
}
