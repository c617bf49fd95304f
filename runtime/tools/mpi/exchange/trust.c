// Gives communicators their ids, and keeps the set of those that are distrusted.
#include "runtime/tools/mpi/exchange/trust.h"

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/exchange/receives.h"
#include "runtime/tools/mpi/operation.h"

enum { EVERY_COMM = 0 };

// The key is the communicator's id.
struct distrust_note {
    struct note head;
    uint64_t kind;
};

static struct map distrusted[TRAFFIC_KIND_COUNT]; // by id
static struct map made_counts;                    // by the hash of their members, for communicators with no parent

bool is_trusted(uint64_t comm_id, enum traffic_kind kind)
{
    return comm_id && !map_get(&distrusted[kind], comm_id) && !map_get(&distrusted[kind], EVERY_COMM);
}

void distrust(uint64_t comm_id, enum traffic_kind kind)
{
    if (map_get(&distrusted[kind], comm_id))
        return;
    map_put(&distrusted[kind], comm_id, true);
    if (kind == TRAFFIC_MESSAGES)
        receives_give_up(comm_id);
}

void distrust_at(int rank, uint64_t comm_id, enum traffic_kind kind)
{
    CHANNEL_POST(rank, (&(struct distrust_note){{.type = NOTE_DISTRUST, .key = comm_id}, kind}));
}

void distrust_everywhere(const struct comm *comm, enum traffic_kind kind)
{
    if (!is_trusted(comm->id, kind))
        return;
    distrust(comm->id, kind);
    for (int i = 0; i < comm_member_count(comm); i++)
        distrust_at(comm->world_ranks[i], comm->id, kind);
}

void trust_read(const struct note *note)
{
    distrust(note->key, ((const struct distrust_note *)note)->kind);
}

// ---- Ids

// No two children of one call have a member in common, so they may share an id.
uint64_t trust_child_id(const struct comm *parent)
{
    return parent->id ? ledger_hash(parent->id, parent->child_count) | 1 : 0;
}

// Its members make communicators of the same members in one order, since each such call waits for all.
static uint64_t id_by_members(const struct comm *comm)
{
    uint64_t members = comm_members_hash(comm), count = map_get(&made_counts, members) + 1;
    map_put(&made_counts, members, count);
    return ledger_hash(members, count) | 1;
}

// The members that have the channel form a ring, in the order of their world ranks.
static struct reach reach_of(const struct comm *comm)
{
    struct reach reach = {.is_whole = true, .is_near = true, .left = mpi.world.rank, .right = mpi.world.rank};
    int size = mpi.world.size, least = size, most = 0;
    for (int i = 0; i < comm_member_count(comm); i++) {
        int rank = comm->world_ranks[i], distance = (rank - mpi.world.rank + size) % size;
        reach.is_whole &= channel_has(rank);
        reach.is_near &= channel_is_near(rank);
        if (channel_has(rank) && distance && distance < least)
            least = distance, reach.right = rank;
        if (channel_has(rank) && distance > most)
            most = distance, reach.left = rank;
    }
    return reach;
}

static bool has_outsider(const struct comm *comm)
{
    for (int i = 0; i < comm_member_count(comm); i++)
        if (comm->world_ranks[i] == NO_RANK)
            return true;
    return false;
}

void trust_name_comm(struct comm *comm, const struct mpi_frame *frame)
{
    if (!channel_has(mpi.world.rank) || has_outsider(comm))
        return;
    const struct operation *collective = frame ? frame->operation : NULL;
    const struct comm *parent = collective && collective->is_collective ? collective->comm : NULL;
    comm->id = parent && parent->id ? trust_child_id(parent) : id_by_members(comm);
    comm->reach = reach_of(comm);
    comm->may_be_misnamed = parent && parent->id ? parent->may_be_misnamed : frame && frame->overlaps_making_a_comm;
    for (enum traffic_kind kind = 0; comm->may_be_misnamed && kind < TRAFFIC_KIND_COUNT; kind++)
        distrust_everywhere(comm, kind);
}

static bool makes_comm(const struct mpi_frame *frame)
{
    return frame && frame->function->position[ARG_NEW] && frame->function->handle_kind == HANDLE_COMM;
}

void trust_call_begins(struct mpi_frame *frame)
{
    // A function that the wrappers know nothing of may send or receive anything.
    if (frame->function->traits & TRAIT_UNLISTED && !map_get(&distrusted[TRAFFIC_MESSAGES], EVERY_COMM)) {
        distrust(EVERY_COMM, TRAFFIC_MESSAGES);
        for (int rank = 0; rank < mpi.world.size; rank++)
            distrust_at(rank, EVERY_COMM, TRAFFIC_MESSAGES);
    }
    if (!mpi.world.has_concurrent_calls || !makes_comm(frame))
        return;
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next)
        if (thread->frame != frame && makes_comm(thread->frame))
            frame->overlaps_making_a_comm = thread->frame->overlaps_making_a_comm = true;
}

void trust_call_succeeded(const struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    if (operation && operation->is_collective && frame->function->position[ARG_NEW])
        operation->comm->child_count++;
}
