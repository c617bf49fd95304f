// Works and communicates as a plan says, so that its waits are known by arithmetic. Each line of the plan is a step:
// a kind, a root, and the units of work that each rank does first.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { RANKS = 4, MOST_STEPS = 100, UNIT = 20000 };

static struct step {
    char kind[24];
    int root, units[RANKS];
} steps[MOST_STEPS];

static int rank, sent[RANKS], received[RANKS];
static MPI_Comm halves;
static MPI_Win window;

static __attribute__((noinline)) void work(int units)
{
    for (int i = 0; i < units * UNIT; i++)
        __asm__ volatile("");
}

static void to_the_right_only(void)
{
    int to[RANKS] = {0}, from[RANKS] = {0}, places[RANKS] = {0};
    to[(rank + 1) % RANKS] = from[(rank + RANKS - 1) % RANKS] = 1;
    MPI_Alltoallv(sent, to, places, MPI_INT, received, from, places, MPI_INT, MPI_COMM_WORLD);
}

static void with_both_neighbours(int left, int right)
{
    MPI_Request requests[4];
    MPI_Irecv(&received[0], 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&received[1], 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&sent[0], 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&sent[1], 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

// A unit of work lies between the start and the end.
static void overlapped(int is_barrier)
{
    MPI_Request request;
    if (is_barrier)
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
    else
        MPI_Iallreduce(sent, received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    work(1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void communicate(const char *kind, int root)
{
    int left = (rank + RANKS - 1) % RANKS, right = (rank + 1) % RANKS;
    MPI_Comm world = MPI_COMM_WORLD, copy;
    if (!strcmp(kind, "Sendrecv"))
        MPI_Sendrecv(sent, 1, MPI_INT, right, 1, received, 1, MPI_INT, left, 1, world, MPI_STATUS_IGNORE);
    else if (!strcmp(kind, "Waitall"))
        with_both_neighbours(left, right);
    else if (!strcmp(kind, "Barrier"))
        MPI_Barrier(world);
    else if (!strcmp(kind, "Bcast"))
        MPI_Bcast(received, 1, MPI_INT, root, world);
    else if (!strcmp(kind, "Scatter"))
        MPI_Scatter(sent, 1, MPI_INT, received, 1, MPI_INT, root, world);
    else if (!strcmp(kind, "Gather"))
        MPI_Gather(sent, 1, MPI_INT, received, 1, MPI_INT, root, world);
    else if (!strcmp(kind, "Reduce"))
        MPI_Reduce(sent, received, 1, MPI_INT, MPI_SUM, root, world);
    else if (!strcmp(kind, "Allreduce"))
        MPI_Allreduce(sent, received, 1, MPI_INT, MPI_SUM, world);
    else if (!strcmp(kind, "Allgather"))
        MPI_Allgather(sent, 1, MPI_INT, received, 1, MPI_INT, halves);
    else if (!strcmp(kind, "Scan"))
        MPI_Scan(sent, received, 1, MPI_INT, MPI_SUM, world);
    else if (!strcmp(kind, "Alltoallv"))
        to_the_right_only();
    else if (!strcmp(kind, "Win_fence"))
        MPI_Win_fence(0, window);
    else if (!strcmp(kind, "Comm_dup") && MPI_Comm_dup(world, &copy) == MPI_SUCCESS)
        MPI_Comm_free(&copy);
    else
        overlapped(!strcmp(kind, "Ibarrier"));
}

int main(int argc, char **argv)
{
    static int exposed[4] __attribute__((aligned(16)));
    FILE *plan = fopen(argv[1], "r");
    struct step *end = steps;
    while (fscanf(plan, "%23s %d %d %d %d %d", end->kind, &end->root, &end->units[0], &end->units[1], &end->units[2],
                  &end->units[3]) == 2 + RANKS)
        end++;
    fclose(plan);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &halves);
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (const struct step *step = steps; step < end; step++) {
        work(step->units[rank]);
        communicate(step->kind, step->root);
    }
    MPI_Win_free(&window);
    MPI_Comm_free(&halves);
    return MPI_Finalize();
}
