// Situations in which the channel between ranks must hold. The one argument names the function to run.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The jobs use undefined data and leave requests behind on purpose.
// NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult, clang-analyzer-optin.mpi.MPI-Checker)

enum { THREADS = 3, ROUNDS = 200 };

static int rank, size;

// Four ints, of which the last is never set.
static int *partly_set(int first)
{
    int *data = malloc(4 * sizeof *data);
    for (int i = 0; i < 3; i++)
        data[i] = first + i;
    return data;
}

static void use(const int *value)
{
    if (*value == 123456) // the use
        puts("unlikely");
}

// Each rank passes on what it got, and the last uses it.
static void relay(void)
{
    int *data = partly_set(0);
    if (rank > 0)
        MPI_Recv(data, 4, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank < size - 1)
        MPI_Send(data, 4, MPI_INT, rank + 1, 0, MPI_COMM_WORLD); // the relay
    else
        use(&data[3]);
    MPI_Bcast(data, 3, MPI_INT, 0, MPI_COMM_WORLD);
    free(data);
}

// Every other message is wholly set, and its receiver uses all of it.
static void *stream(void *tag)
{
    for (int i = 0; i < ROUNDS; i++) {
        int *data = partly_set(i % 2);
        if (i % 2)
            data[3] = 0;
        if (rank == 0)
            MPI_Send(data, 4, MPI_INT, 1, *(int *)tag, MPI_COMM_WORLD); // the stream
        else
            MPI_Recv(data, 4, MPI_INT, i % 3 ? 0 : MPI_ANY_SOURCE, *(int *)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        use(&data[data[0] ? 3 : 2]);
        free(data);
    }
    return NULL;
}

static void run_threads(int *tags)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, stream, &tags[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void threads_apart(void)
{
    run_threads((int[THREADS]){0, 1, 2});
}

static void threads_racing(void)
{
    run_threads((int[THREADS]){0});
}

// Nothing says which message the freed receive takes.
static void lost_step(void)
{
    static int taken[4];
    int *data = partly_set(0);
    MPI_Request request;
    if (rank == 1) {
        MPI_Irecv(taken, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
        MPI_Recv(data, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        use(&data[3]);
    } else {
        MPI_Send(data, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Send(data, 4, MPI_INT, 1, 0, MPI_COMM_WORLD); // out of step
    }
    free(data);
}

static int receive_at_the_end(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)state;
    if (rank == 1)
        MPI_Recv(value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Barrier(MPI_COMM_WORLD);
}

static void receive_in_finalize(void)
{
    static int value;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, receive_at_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &value);
    if (rank == 0)
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

static void other_function(void)
{
    int value = 0;
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

// This and the next work only because the library buffers.
static void crossed_sends(void)
{
    int value = rank, other = -1;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&value, 1, MPI_INT, !rank, 0, &other, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("swapped twice: %d\n", value == !rank && other == rank);
    fflush(stdout);
    MPI_Send(&value, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD); // crossed
    MPI_Recv(&other, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void hasty_root(void)
{
    int value = 0;
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    // clang-format off
#define SITUATION(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } situations[] = {
        SITUATION(relay), SITUATION(threads_apart), SITUATION(threads_racing), SITUATION(lost_step),
        SITUATION(receive_in_finalize), SITUATION(other_function), SITUATION(crossed_sends), SITUATION(hasty_root),
    };
    // clang-format on
    int level;
    MPI_Init_thread(&argc, &argv, strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof situations / sizeof *situations; i++)
        if (!strcmp(argv[1], situations[i].name))
            situations[i].run();
    return MPI_Finalize();
}

// NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult, clang-analyzer-optin.mpi.MPI-Checker)
