// Chooses how a collective's clocks travel, posts them, and collects them.
#include "runtime/tools/mpi/waits/collective_clocks.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/mailbox.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/waits/clock.h"

// A cell holds a clock above a lane's number, which is inverted so that the lowest rank wins a tie.
enum { LANE_BITS = 14, LANE_MASK = (1 << LANE_BITS) - 1 };

struct clock_note {
    struct note head;
    struct moment moment;
};

struct arrivals {
    struct moment latest;
    int count;
};

static struct map arrived; // by key

void collective_clocks_read(const struct note *note)
{
    struct arrivals *arrivals = map_get_pointer(&arrived, note->key);
    if (!arrivals)
        map_put(&arrived, note->key, (uint64_t)(arrivals = xcalloc(1, sizeof *arrivals)));
    arrivals->latest = moment_later(arrivals->latest, ((const struct clock_note *)note)->moment);
    arrivals->count++;
}

static void post(int rank, uint64_t key, struct moment moment)
{
    CHANNEL_POST(rank, (&(struct clock_note){{.type = NOTE_CLOCK, .key = key}, moment}));
}

// ---- The way

static bool has_one_receiver(const struct operation *operation)
{
    return operation->function->action == ACTION_GATHER || operation->function->action == ACTION_REDUCE;
}

static enum clock_way way_of(const struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    const struct operation *operation = frame->operation;
    const struct comm *comm = operation->comm;
    enum mpi_action action = frame->function->action;
    // Such a fence completes nothing, and libraries do not wait in it.
    if (!comm->reach.is_whole || comm_member_count(comm) == 1 ||
        call_argument(call, ARG_ASSERTION) & mpi.constants.mode_noprecede)
        return CLOCKS_NONE;
    if (comm->is_inter || operation->is_persistent || collective_is_among_neighbours(operation) ||
        call_has(call, ARG_SENDCOUNTS) || action == ACTION_SCAN || action == ACTION_EXSCAN)
        return CLOCKS_DIRECT;
    if (comm->reach.is_near)
        return CLOCKS_IN_CELL;
    if (collective_has_data(operation))
        return CLOCKS_IN_SUM;
    if (!call_has(call, ARG_NEWREQUEST))
        return CLOCKS_DISSEMINATED;
    return action == ACTION_BARRIER ? CLOCKS_IN_SUM : CLOCKS_DIRECT;
}

static bool has_data(const struct mpi_frame *frame, enum direction direction, int index)
{
    // One type and count serve both sides of a reduction, though no two ranks may have the same part of it.
    if (call_has(frame->call, ARG_OP))
        return frame->function->action == ACTION_REDUCE_SCATTER || frame->operation->bytes_sent ||
               frame->operation->bytes_received;
    struct block block = collective_block(frame, direction, index);
    return block.count > 0 && block.layout && block.layout->size > 0;
}

static void add_peer(struct operation *operation, enum direction direction, int rank)
{
    if (rank == mpi.world.rank || rank == NO_RANK)
        return;
    if (direction == SENT)
        *VECTOR_PUSH(&operation->clock_targets) = rank;
    else
        operation->clock_source_count++;
}

static void list_peers(const struct mpi_frame *frame, enum direction direction)
{
    struct operation *operation = frame->operation;
    const struct comm *comm = operation->comm;
    if (!collective_has_data(operation)) {
        for (int i = 0; i < comm_member_count(comm); i++)
            add_peer(operation, direction, comm->world_ranks[i]);
        return;
    }
    int neighbour_count = direction == SENT ? comm->destination_count : comm->source_count;
    for (int i = 0; collective_is_among_neighbours(operation) && i < neighbour_count; i++)
        if (has_data(frame, direction, i))
            add_peer(operation, direction, comm_world_rank(comm, comm_neighbour(comm, direction, i)));
    struct rank_range peers = collective_peers(operation, direction);
    for (int peer = peers.first; peer < peers.end; peer++)
        if (has_data(frame, direction, peer))
            add_peer(operation, direction, comm->world_ranks[peer]);
}

void collective_clocks_prepare(const struct mpi_frame *frame)
{
    frame->operation->clock_way = way_of(frame);
    for (enum direction direction = SENT; frame->operation->clock_way == CLOCKS_DIRECT && direction <= RECEIVED;
         direction++)
        list_peers(frame, direction);
}

// ---- Cells

static struct clock_cell *cell_of(const struct operation *operation)
{
    return mailbox_clock_cell(channel_lane(operation->comm->world_ranks[0]), collective_key(operation));
}

static void raise_cell(const struct operation *operation)
{
    const struct comm *comm = operation->comm;
    struct clock_cell *cell = cell_of(operation);
    uint64_t key = collective_key(operation), owner = 0;
    if (atomic_compare_exchange_strong(&cell->key, &owner, key) || owner == key) {
        uint64_t own = operation->entered.clock << LANE_BITS | (LANE_MASK - channel_lane(mpi.world.rank));
        for (uint64_t seen = cell->latest; seen < own && !atomic_compare_exchange_weak(&cell->latest, &seen, own);)
            continue;
        return;
    }
    struct rank_range peers =
        collective_has_data(operation) ? collective_peers(operation, SENT) : (struct rank_range){0, comm->size};
    for (int peer = peers.first; peer < peers.end; peer++)
        post(comm->world_ranks[peer], key, operation->entered);
}

// Every sender has raised it by now, since the real call has its data. The last reader frees it.
static struct moment read_cell(const struct operation *operation)
{
    struct clock_cell *cell = cell_of(operation);
    if (cell->key != collective_key(operation) ||
        (has_one_receiver(operation) && operation->target != operation->comm->rank))
        return (struct moment){0};
    uint64_t latest = cell->latest;
    if (has_one_receiver(operation) || ++cell->readers == (uint64_t)operation->comm->size) {
        cell->latest = cell->readers = 0;
        cell->key = 0;
    }
    return (struct moment){latest >> LANE_BITS, channel_rank_in_lane(LANE_MASK - (int)(latest & LANE_MASK))};
}

// ---- Starting and finishing

void collective_clocks_post(struct operation *operation)
{
    bool is_needed = !collective_has_data(operation) || operation->bytes_sent;
    operation->entered = (struct moment){is_needed ? clock_now() : 0, mpi.world.rank};
    operation->clock_round = 0;
    if (operation->clock_way == CLOCKS_IN_CELL && is_needed)
        raise_cell(operation);
    for (size_t i = 0; i < operation->clock_targets.count; i++)
        post(operation->clock_targets.items[i], collective_key(operation), operation->entered);
}

// Returns false if it has asked to wait.
static bool collect(struct operation *operation, struct mpi_frame *frame, uint64_t key, int count,
                    struct moment *latest)
{
    struct arrivals *arrivals = map_get_pointer(&arrived, key);
    if ((arrivals ? arrivals->count : 0) < count && is_trusted(operation->comm->id, TRAFFIC_COLLECTIVES) &&
        exchange_wait(frame, SIDE_PROGRESS))
        return false;
    if (arrivals) {
        *latest = moment_later(*latest, arrivals->latest);
        map_remove(&arrived, key);
        free(arrivals);
    }
    return true;
}

// Each round is a post and then a wait. The call has waited for all ranks already, so this adds only their latency.
static bool disseminate(struct operation *operation, struct mpi_frame *frame)
{
    const struct comm *comm = operation->comm;
    for (int distance; (distance = 1 << operation->clock_round / 2) < comm->size; operation->clock_round++) {
        uint64_t key = collective_key(operation) + distance;
        if (operation->clock_round % 2 == 0)
            post(comm->world_ranks[(comm->rank + distance) % comm->size], key, operation->entered);
        else if (!collect(operation, frame, key, 1, &operation->entered))
            return false;
    }
    return true;
}

bool collective_clocks_settle(struct operation *operation, struct mpi_frame *frame)
{
    struct moment latest = {0};
    int awaited = operation->comm->reach.is_near ? 0 : operation->clock_source_count;
    if (operation->clock_way == CLOCKS_NONE)
        return true;
    if (operation->clock_way == CLOCKS_DISSEMINATED && !disseminate(operation, frame))
        return false;
    if (!collect(operation, frame, collective_key(operation), awaited, &latest))
        return false;
    if (operation->clock_way == CLOCKS_DISSEMINATED)
        latest = operation->entered;
    else if (operation->clock_way == CLOCKS_IN_SUM && operation->has_sum)
        latest = (struct moment){operation->sum.clock, (int)operation->sum.rank};
    else if (operation->clock_way == CLOCKS_IN_CELL)
        latest = moment_later(latest, read_cell(operation));
    clock_depend(frame, !collective_has_data(operation) || operation->bytes_received ? latest : (struct moment){0});
    return true;
}
