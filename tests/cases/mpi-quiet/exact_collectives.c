// build: mpicc -O1 -g
// run: -np 3
// Non-blocking collectives, whose data the library's own stores do not mark: on an intercommunicator, on topologies
// with missing neighbours, and with gaps between blocks.
#include "arrivals.h"

enum { ROOM = 256 };

static int *in, *out;
static MPI_Request request;

#define EXPECT_INTS(count, call)                            \
    do {                                                    \
        call;                                               \
        MPI_Wait(&request, MPI_STATUS_IGNORE);              \
        assert(ARRIVED(in, ROOM) == (count) * sizeof(int)); \
    } while (0)

static const int counts[] = {1, 2, 3}, twos[] = {2, 2, 2}, places[] = {20, 10, 0}, offsets[] = {80, 40, 0};

static void within_a_group(int rank)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    EXPECT_INTS(rank == 1 ? 6 : 0, MPI_Igather(out, 2, MPI_INT, in, 2, MPI_INT, 1, world, &request));
    EXPECT_INTS(rank == 1 ? 6 : 0, MPI_Igatherv(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, 1, world, &request));
    EXPECT_INTS(counts[rank], MPI_Iscatterv(out, counts, places, MPI_INT, in, counts[rank], MPI_INT, 2, world, &request));
    EXPECT_INTS(6, MPI_Iallgatherv(out, counts[rank], MPI_INT, in, counts, places, MPI_INT, world, &request));
    EXPECT_INTS(6, MPI_Ialltoallv(out, twos, places, MPI_INT, in, twos, places, MPI_INT, world, &request));
    EXPECT_INTS(6, MPI_Ialltoallw(out, twos, offsets, types, in, twos, offsets, types, world, &request));
    EXPECT_INTS(rank ? 2 : 0, MPI_Iexscan(out, in, 2, MPI_INT, MPI_MAX, world, &request));
    EXPECT_INTS(counts[rank], MPI_Ireduce_scatter(out, in, counts, MPI_INT, MPI_MAX, world, &request));
    EXPECT_INTS(2, MPI_Ireduce_scatter_block(out, in, 2, MPI_INT, MPI_MAX, world, &request));
    in[rank] = 1;
    EXPECT_INTS(3, MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, MPI_INT, world, &request));
}

// Ranks 0 and 1 face rank 2.
static void between_groups(int rank)
{
    MPI_Comm half, inter, copy;
    int is_pair = rank < 2, remote = is_pair ? 1 : 2, root = rank == 1 ? MPI_ROOT : is_pair ? MPI_PROC_NULL
                                                                                            : 1;
    MPI_Comm_split(MPI_COMM_WORLD, is_pair, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_pair ? 2 : 0, 0, &inter);
    MPI_Comm_dup(inter, &copy);
    EXPECT_INTS(is_pair ? 0 : 2, MPI_Ibcast(rank == 1 ? out : in, 2, MPI_INT, root, copy, &request));
    EXPECT_INTS(rank == 1 ? 2 : 0, MPI_Igather(is_pair ? in : out, 2, MPI_INT, in, 2, MPI_INT, root, copy, &request));
    EXPECT_INTS(is_pair ? 0 : 2, MPI_Iscatter(out, 2, MPI_INT, in, 2, MPI_INT, root, copy, &request));
    EXPECT_INTS(rank == 1 ? 2 : 0, MPI_Ireduce(out, in, 2, MPI_INT, MPI_MAX, root, copy, &request));
    EXPECT_INTS(2 * remote, MPI_Iallgather(out, 2, MPI_INT, in, 2, MPI_INT, copy, &request));
    EXPECT_INTS(2 * remote, MPI_Ialltoall(out, 2, MPI_INT, in, 2, MPI_INT, copy, &request));
    EXPECT_INTS(remote, MPI_Ireduce_scatter_block(out, in, remote, MPI_INT, MPI_MAX, copy, &request));
    MPI_Comm_free(&copy);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void with_neighbours(int rank)
{
    MPI_Comm line, copy, star;
    int neighbours = rank == 1 ? 2 : 1, hub = 0;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
    MPI_Comm_idup(line, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_INTS(2 * neighbours, MPI_Ineighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, copy, &request));
    EXPECT_INTS(2 * neighbours, MPI_Ineighbor_alltoallv(out, twos, places, MPI_INT, in, twos, places, MPI_INT, line, &request));
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank ? 0 : 2, (int[]){1, 2}, twos, rank ? 1 : 0, &hub, twos, MPI_INFO_NULL, 0, &star);
    EXPECT_INTS(rank ? 0 : 4, MPI_Ineighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, star, &request));
    MPI_Comm_free(&star);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&line);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    in = fresh(ROOM);
    out = filled(ROOM);
    within_a_group(rank);
    between_groups(rank);
    with_neighbours(rank);
    free(in);
    free(out);
    if (rank == 0) puts("ok");
    MPI_Finalize();
    return 0;
}
