// build: mpicc -O2 -g -pthread
// run: --tool=cachegrind --instr-atstart=no -np 1
// No call is traced before instrumentation starts, yet callers, MPI calls and allocation sites are all known.
// EXPECT: inclusive('main', 'Ir') > inclusive('descend', 'Ir') > inclusive('compare', 'Ir') > own('kernel', 'Ir') > [1000]
// EXPECT: callees('compare') == {'kernel': [1]} and callees('descend')['after'] == [3] and calls('main') == [0]
// EXPECT: inclusive('wait_and_work', 'Ir')[0] > own('other_kernel', 'Ir')[0] > 1000
// EXPECT: data('start_deep_down.c:65', 'Dw') == [1000] and messages(0, 0) == (1, 4)
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

static volatile long *cell, other_cell;
static pthread_barrier_t barrier;

__attribute__((noipa)) static void kernel(void)
{
    for (int i = 0; i < 1000; i++) *cell = i;
}

__attribute__((noipa)) static void other_kernel(void)
{
    for (int i = 0; i < 1000; i++) other_cell = i;
}

__attribute__((noipa)) static void after(volatile char *bytes) { *bytes = 0; }

static int compare(const void *left, const void *right)
{
    MPI_Pcontrol(1);
    kernel();
    return left < right;
}

// Its frame is both realigned and of variable size, which takes the most elaborate unwind rules.
__attribute__((noipa)) static void descend(int depth)
{
    _Alignas(64) char aligned[64] = {0};
    char varying[depth + 1];
    if (depth)
        descend(depth - 1);
    else
        qsort(aligned, 2, 1, compare);
    after(depth ? varying : aligned);
    other_cell++;
}

__attribute__((noipa)) static void *wait_and_work(void *result)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    other_kernel();
    return result;
}

int main(int argc, char **argv)
{
    int sent = 1, received;
    MPI_Init(&argc, &argv);
    MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, wait_and_work, NULL);
    pthread_barrier_wait(&barrier);

    cell = malloc(sizeof *cell);
    descend(2);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
