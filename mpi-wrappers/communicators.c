// Describes communicators to the runtime: their members as world ranks, and their neighbours.
#include "mpi-wrappers/wrappers.h"

// Held while MPI is initialised or a session is open.
static MPI_Group world_group;
static bool has_world_group;
static int openings;

// With MPI_GROUP_NULL, none of them is in the world.
static void translate_group(MPI_Group group, int count, int *world_ranks)
{
    int *ranks = scratch_allocate(count, sizeof *ranks);
    for (int i = 0; i < count; i++) {
        ranks[i] = i;
        world_ranks[i] = -1;
    }
    if (group != MPI_GROUP_NULL && has_world_group && count)
        PMPI_Group_translate_ranks(group, count, ranks, world_group, world_ranks);
    scratch_free(ranks);
}

static void find_world_ranks(MPI_Comm comm, bool is_remote, int count, int *world_ranks)
{
    if (comm == MPI_COMM_WORLD) {
        for (int i = 0; i < count; i++)
            world_ranks[i] = i;
        return;
    }
    MPI_Group group;
    if ((is_remote ? PMPI_Comm_remote_group(comm, &group) : PMPI_Comm_group(comm, &group)) != MPI_SUCCESS)
        group = MPI_GROUP_NULL;
    translate_group(group, count, world_ranks);
    if (group != MPI_GROUP_NULL)
        PMPI_Group_free(&group);
}

void group_describe(MPI_Group group)
{
    int size = 0;
    if (runtime_group_is_described(HANDLE_VALUE(group)) || PMPI_Group_size(group, &size) != MPI_SUCCESS)
        return;
    int *world_ranks = scratch_allocate(size, sizeof *world_ranks);
    translate_group(group, size, world_ranks);
    runtime_group_described(HANDLE_VALUE(group), world_ranks, size);
    scratch_free(world_ranks);
}

// Returns the block that holds the neighbours, or NULL.
static int *find_neighbours(MPI_Comm comm, struct comm_facts *facts)
{
    int topology = MPI_UNDEFINED, dimensions = 0, is_weighted;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &dimensions);
        facts->source_count = facts->destination_count = 2 * dimensions;
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, facts->rank, &facts->source_count);
        facts->destination_count = facts->source_count;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &facts->source_count, &facts->destination_count, &is_weighted);
    } else {
        return NULL;
    }
    size_t count = (size_t)facts->source_count + facts->destination_count;
    int *neighbours = scratch_allocate(2 * count, sizeof *neighbours), *weights = neighbours + count;
    int *pair = neighbours;
    for (int i = 0; i < dimensions; i++, pair += 2)
        PMPI_Cart_shift(comm, i, 1, &pair[0], &pair[1]);
    facts->sources = facts->destinations = neighbours;
    if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors(comm, facts->rank, facts->source_count, neighbours);
    } else if (topology == MPI_DIST_GRAPH) {
        facts->destinations = neighbours + facts->source_count;
        PMPI_Dist_graph_neighbors(comm, facts->source_count, neighbours, weights, facts->destination_count,
                                  neighbours + facts->source_count, weights + facts->source_count);
    }
    return neighbours;
}

void comm_describe(MPI_Comm comm)
{
    static const struct comm_facts nothing;
    struct comm_facts facts = nothing;
    int is_inter = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_rank(comm, &facts.rank);
    PMPI_Comm_size(comm, &facts.size);
    facts.is_inter = is_inter;
    facts.peer_count = facts.size;
    if (is_inter)
        PMPI_Comm_remote_size(comm, &facts.peer_count);

    int *world_ranks = scratch_allocate((size_t)facts.peer_count + facts.size, sizeof *world_ranks);
    find_world_ranks(comm, is_inter, facts.peer_count, world_ranks);
    if (is_inter)
        find_world_ranks(comm, false, facts.size, world_ranks + facts.peer_count);
    facts.world_ranks = world_ranks;
    int *neighbours = is_inter ? NULL : find_neighbours(comm, &facts);
    runtime_comm_described(HANDLE_VALUE(comm), &facts);
    scratch_free(neighbours);
    scratch_free(world_ranks);
}

static enum thread_level thread_level_of(int level)
{
    if (level == MPI_THREAD_SINGLE)
        return LEVEL_SINGLE;
    if (level == MPI_THREAD_FUNNELED)
        return LEVEL_FUNNELED;
    return level == MPI_THREAD_SERIALIZED ? LEVEL_SERIALIZED : LEVEL_MULTIPLE;
}

static void report_world(int level, bool is_spawned, int greatest_tag)
{
    struct world_facts facts = {.greatest_tag = greatest_tag,
                                .thread_level = thread_level_of(level),
                                .has_concurrent_calls = level == MPI_THREAD_MULTIPLE,
                                .is_spawned = is_spawned};
    has_world_group = true;
    PMPI_Group_rank(world_group, &facts.rank);
    PMPI_Group_size(world_group, &facts.size);
    runtime_world_joined(&facts);
}

void world_join(void)
{
    int level = MPI_THREAD_MULTIPLE, *greatest_tag = NULL, has_greatest_tag = 0;
    MPI_Comm parent = MPI_COMM_NULL;
    PMPI_Query_thread(&level);
    PMPI_Comm_get_parent(&parent);
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &greatest_tag, &has_greatest_tag);
    if (__atomic_fetch_add(&openings, 1, __ATOMIC_RELAXED) == 0)
        PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
    report_world(level, parent != MPI_COMM_NULL, has_greatest_tag ? *greatest_tag : 0);
    channel_open(world_group);
    comm_describe(MPI_COMM_WORLD);
    comm_describe(MPI_COMM_SELF);
}

#ifdef MPI_SESSION_NULL
#pragma weak PMPI_Group_from_session_pset
#endif

void session_join(const void *session)
{
#ifdef MPI_SESSION_NULL
    if (__atomic_fetch_add(&openings, 1, __ATOMIC_RELAXED) == 0 &&
        PMPI_Group_from_session_pset(*(const MPI_Session *)session, "mpi://WORLD", &world_group) == MPI_SUCCESS)
        report_world(MPI_THREAD_MULTIPLE, false, 0);
#else
    (void)session;
#endif
}

void world_leave(void)
{
    if (has_world_group && __atomic_sub_fetch(&openings, 1, __ATOMIC_RELAXED) == 0) {
        has_world_group = false;
        PMPI_Group_free(&world_group);
    }
}
