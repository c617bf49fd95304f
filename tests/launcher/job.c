// An MPI program that does what its arguments say, in order:
//
//     hello      prints its rank and the job's size       echo       rank 0 copies stdin to stdout
//     bug R      rank R reads past a block                ready      after a barrier, makes the file ready.<rank>
//     exit N     returns N after MPI_Finalize             crash R    rank R dereferences NULL while the others wait
//     abort R    rank R calls MPI_Abort with 7            spin       works until it is killed
//     usr1       waits for SIGUSR1, and prints how many came
//     await F    waits until the file F exists
//     deadlock   every rank waits for a message from the next
//     spawn N    starts N more processes, which do what the remaining arguments say
//
// R may be "all".
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static volatile sig_atomic_t signals_seen;
static volatile long sink;
static int *volatile hidden_pointer;

static int is_chosen(const char *ranks)
{
    return strcmp(ranks, "all") == 0 || strtol(ranks, NULL, 10) == rank;
}

static void read_past_block(void)
{
    hidden_pointer = calloc(4, sizeof(int));
    sink += hidden_pointer[4];
    free(hidden_pointer);
    hidden_pointer = NULL;
}

static void crash(void)
{
    sink += *hidden_pointer; // NOLINT(clang-analyzer-core.NullDereference)
}

static void count_signal(int number)
{
    signals_seen += number == SIGUSR1;
}

static void announce(void)
{
    char name[32];
    snprintf(name, sizeof name, "ready.%d", rank);
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *file = fopen(name, "w");
    if (!file)
        MPI_Abort(MPI_COMM_WORLD, 1);
    fprintf(file, "%d\n", getpid());
    fclose(file);
}

static void await_signal(void)
{
    while (!signals_seen)
        usleep(10000);
    usleep(300000); // time for a second one to come
    printf("signals %d\n", signals_seen);
}

static void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static void spin(void)
{
    for (;;) {
        sink++;
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    int status = 0;
    MPI_Comm parent, children = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    signal(SIGUSR1, count_signal);
    for (char **word = argv + 1; *word; word++) {
        const char *action = *word;
        if (strcmp(action, "hello") == 0)
            printf("rank %d of %d\n", rank, size);
        if (strcmp(action, "echo") == 0 && rank == 0)
            for (int letter; (letter = getchar()) != EOF;)
                putchar(letter);
        if (strcmp(action, "bug") == 0 && is_chosen(*++word))
            read_past_block();
        if (strcmp(action, "ready") == 0)
            announce();
        if (strcmp(action, "await") == 0)
            await_file(*++word);
        if (strcmp(action, "exit") == 0)
            status = (int)strtol(*++word, NULL, 10);
        if (strcmp(action, "crash") == 0 && is_chosen(*++word))
            crash();
        if (strcmp(action, "abort") == 0 && is_chosen(*++word))
            MPI_Abort(MPI_COMM_WORLD, 7);
        if (strcmp(action, "usr1") == 0)
            await_signal();
        if (strcmp(action, "spawn") == 0) {
            MPI_Comm_spawn(argv[0], word + 2, (int)strtol(word[1], NULL, 10), MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                           &children, MPI_ERRCODES_IGNORE);
            break;
        }
        if (strcmp(action, "deadlock") == 0)
            MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (strcmp(action, "spin") == 0)
            spin();
        fflush(stdout);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (children != MPI_COMM_NULL)
        MPI_Comm_disconnect(&children);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    MPI_Finalize();
    return status;
}
