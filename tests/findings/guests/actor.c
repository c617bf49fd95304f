// Does what its arguments say, in order. MPI_Init is called only when it is built with MPI.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static volatile int sink;

static inline __attribute__((always_inline)) int past_end(int *block) { return block[10]; }

static void *overrun(void *times)
{
    int *block = malloc(40);
    for (long i = 0; i < (long)times; i++) sink = past_end(block);
    free(block);
    return NULL;
}

static void free_twice(void)
{
    void *volatile block = malloc(8);
    free(block);
    free(block);
}

static void leak(void) { sink = malloc(24) != NULL; }
static void crash(void) { *(volatile int *)8 = 1; }
static int recurse(int depth) { return sink < 0 ? 0 : recurse(depth + 1) + 1; }

static void walk_tree(int depth)
{
    if (depth) walk_tree(depth - 1), walk_tree(depth - 1);
    else overrun((void *)1);
}

// Lets the rank's record grow by just so much.
static void leave_room(long size)
{
    struct stat record;
    struct rlimit limit;
    if (stat("run/records/rank-0.rec", &record) || getrlimit(RLIMIT_FSIZE, &limit)) abort();
    limit.rlim_cur = record.st_size + size;
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void overrun_in_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, overrun, (void *)1000);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *act = argv[i];
        if (!strcmp(act, "overrun")) overrun((void *)3);
        if (!strcmp(act, "threads")) overrun_in_threads();
        if (!strcmp(act, "tree")) walk_tree(10);
        if (!strcmp(act, "free-twice")) free_twice();
        if (!strcmp(act, "leak")) leak();
        if (!strcmp(act, "crash")) crash();
        if (!strcmp(act, "recurse")) recurse(0);
        if (!strcmp(act, "abort")) abort();
        if (!strcmp(act, "kill")) raise(SIGKILL);
        if (!strcmp(act, "chdir") && chdir("/")) return 9;
        if (!strcmp(act, "limit")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
        if (!strcmp(act, "tear")) leave_room(20);
        if (!strcmp(act, "room")) leave_room(1 << 30);
        if (!strcmp(act, "exec")) execv("/proc/self/exe", argv + i);
        if (!strcmp(act, "off")) VALGRIND_DISABLE_ERROR_REPORTING;
        if (!strcmp(act, "on")) VALGRIND_ENABLE_ERROR_REPORTING;
        if (!strcmp(act, "count")) VALGRIND_PRINTF("%u errors", VALGRIND_COUNT_ERRORS), VALGRIND_PRINTF(" %s\n", "so far");
        // The child acts up to "end", and the parent goes on from there.
        if (!strcmp(act, "end")) return 0;
        if (!strcmp(act, "fork") && fork())
            for (wait(NULL); strcmp(argv[i], "end") != 0;) i++;
#ifdef WITH_MPI
        if (!strcmp(act, "mpi")) MPI_Init(NULL, NULL), MPI_Finalize();
        if (!strcmp(act, "init")) MPI_Init(NULL, NULL);
        if (!strcmp(act, "barrier")) MPI_Barrier(MPI_COMM_WORLD);
#endif
    }
    return 0;
}
