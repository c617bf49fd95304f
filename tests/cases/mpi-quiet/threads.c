// build: mpicc -O1 -g -pthread
// run: -np 2 --deadlock-timeout=1
// Threads exchange messages at once, so the library reuses handles between them. Then both main threads wait for a
// message that a slow second thread sends, which is no deadlock.
// EXPECT: messages(0, 1) == messages(1, 0) == (3 * 40 + 1, 3 * 40 * 64 + 4)
#include <pthread.h>
#include <unistd.h>

#include "arrivals.h"

static int peer;

static void *exchange(void *tag)
{
    for (int round = 0; round < 40; round++) {
        char *in = fresh(100), *out = filled(64);
        MPI_Datatype type;
        MPI_Request requests[2];
        MPI_Type_contiguous(64, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        MPI_Irecv(in, 100, MPI_CHAR, peer, (long)tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 1, type, peer, (long)tag, MPI_COMM_WORLD, &requests[1]);
        MPI_Type_free(&type);
        for (int done = 0; MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE), !done;) sched_yield();
        assert(ARRIVED(in, 100) == 64);
        free(in);
        free(out);
    }
    return NULL;
}

static void *send_late(void *nothing)
{
    sleep(2);
    MPI_Send(&peer, 1, MPI_INT, peer, 9, MPI_COMM_WORLD);
    return nothing;
}

int main(int argc, char **argv)
{
    int rank, level, got;
    pthread_t threads[3];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    assert(level == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, exchange, (void *)i);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);

    pthread_create(&threads[0], NULL, send_late, NULL);
    MPI_Recv(&got, 1, MPI_INT, peer, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pthread_join(threads[0], NULL);
    assert(got == rank);
    if (rank == 0) puts("ok");
    MPI_Finalize();
    return 0;
}
