// build: mpicc -O1 -g
// run: -np 2
// MPI_MODE_NOSTORE after a store, beside epochs in which only puts and gets change the window. The puts of a
// second window on the same memory are no stores either.
// EXPECT: {f['severity'] for f in json['findings']} == {'warning'}
// EXPECT: sorted(f['detail'][:7] for f in json['findings']) == ['Byte 16', 'Byte 20', 'Byte 24']
#include <mpi.h>

static int rank, cells[8];

static void put_to_peer(int value, MPI_Win window)
{
    static int sent;
    sent = value;
    MPI_Put(&sent, 1, MPI_INT, !rank, 0, 1, MPI_INT, window);
}

static void fences(MPI_Win window)
{
    for (int step = 1; step <= 50; step++) {
        cells[4] = step;
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
        put_to_peer(step, window);
        MPI_Get(&cells[1], 1, MPI_INT, !rank, 4, 1, MPI_INT, window);
        MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, window);
    }
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    put_to_peer(0, window);
    cells[4] += rank;
    MPI_Win_fence(MPI_MODE_NOSTORE, window); // BUG: MpiRmaEpoch on 1
    MPI_Sendrecv(&(int){1}, 1, MPI_INT, !rank, 0, &cells[5], 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, window); // BUG: MpiRmaEpoch on 0,1
}

static void posts(MPI_Group peer, MPI_Win window)
{
    for (int step = 1; step <= 3; step++) {
        cells[6] += step == 3 && rank == 0;
        MPI_Win_post(peer, MPI_MODE_NOSTORE, window); // BUG: MpiRmaEpoch on 0
        MPI_Win_start(peer, 0, window);
        put_to_peer(step, window);
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    }
}

static void two_windows(MPI_Win first)
{
    MPI_Win second;
    MPI_Win_create(&cells[7], sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &second);
    MPI_Win_fence(0, first);
    MPI_Win_fence(0, second);
    put_to_peer(1, second);
    MPI_Win_fence(0, second);
    MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, first);
    MPI_Win_free(&second);
}

// Each put is the last thing to happen to its window, so a far rank may hear of it only once that is freed.
static void short_lives(void)
{
    for (int step = 0; step < 16; step++) {
        int fresh[16] = {0}, one = 1;
        MPI_Win window;
        MPI_Win_create(fresh, sizeof fresh, sizeof *fresh, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        if (step % 2) {
            MPI_Win_lock(MPI_LOCK_SHARED, !rank, 0, window);
            MPI_Put(&one, 1, MPI_INT, !rank, step, 1, MPI_INT, window);
            MPI_Win_unlock(!rank, window);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPRECEDE, window);
        MPI_Accumulate(&one, 1, MPI_INT, !rank, 15 - step, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, window);
        MPI_Win_free(&window);
    }
}

int main(int argc, char **argv)
{
    MPI_Win window;
    MPI_Group world, peer;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){!rank}, &peer);
    MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    fences(window);
    posts(peer, window);
    two_windows(window);
    MPI_Win_free(&window);
    short_lives();
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
    MPI_Finalize();
    return 0;
}
