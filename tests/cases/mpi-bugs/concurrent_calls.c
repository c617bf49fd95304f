// build: mpicc -O1 -g -pthread
// run: -np 2
// Under MPI_THREAD_SERIALIZED, a second thread of rank 0 calls MPI while the first is inside MPI_Sendrecv. Rank 1
// says through shared memory when that is so, and answers only once the second thread has made its call.
#include <mpi.h>
#include <pthread.h>
#include <sched.h>

enum { STARTED,
       FIRST_IS_INSIDE,
       SECOND_HAS_CALLED };
static _Atomic int *stage;

static void await(int wanted)
{
    while (*stage != wanted) sched_yield();
}

static void *intrude(void *nothing)
{
    int size;
    await(FIRST_IS_INSIDE);
    MPI_Comm_size(MPI_COMM_WORLD, &size); // BUG: MpiThreadLevel on 0
    *stage = SECOND_HAS_CALLED;
    return nothing;
}

int main(int argc, char **argv)
{
    int provided, rank, unit, sent = 0, received;
    MPI_Aint size;
    MPI_Win window;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate_shared(sizeof *stage, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &stage, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &stage);
    if (rank == 0) {
        pthread_t thread;
        *stage = STARTED;
        pthread_create(&thread, NULL, intrude, NULL);
        MPI_Sendrecv(&sent, 1, MPI_INT, 1, 0, &received, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
    } else {
        MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        *stage = FIRST_IS_INSIDE;
        await(SECOND_HAS_CALLED);
        MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
