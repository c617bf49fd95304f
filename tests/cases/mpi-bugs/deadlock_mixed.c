// build: mpicc -O1 -g -pthread
// run: -np 3 --deadlock-timeout=1
// A wrong tag leaves rank 0 in a wait. Rank 1 is in a barrier, on a second thread, and rank 2 has skipped that.
#include <mpi.h>
#include <pthread.h>

static void *meet(void *nothing)
{
    MPI_Barrier(MPI_COMM_WORLD); // BUG: MpiDeadlock on 1 BUG: MpiCollectiveMismatch on 1
    return nothing;
}

int main(int argc, char **argv)
{
    int rank, level, data = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(&data, 1, MPI_INT, 1, 7, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // BUG: MpiDeadlock on 0
    } else if (rank == 1) {
        pthread_t thread;
        MPI_Send(&data, 1, MPI_INT, 0, 8, MPI_COMM_WORLD);
        pthread_create(&thread, NULL, meet, NULL);
        pthread_join(thread, NULL);
    }
    MPI_Finalize(); // BUG: MpiDeadlock on 2
    return 0;
}
