// Starts the sums that follow collectives, and gives each result to its operation.
#include "runtime/tools/mpi/exchange/far_sum.h"

#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/trust.h"

static struct map unfinished; // operations, by key

// Ranks may start persistent collectives in different orders, and a neighbourhood is small enough to need no sum.
bool far_sum_follows(const struct operation *operation)
{
    const struct mpi_function *function = operation->function;
    bool is_ibarrier = function->action == ACTION_BARRIER && function->position[ARG_NEWREQUEST];
    return collective_is_far(operation) && (collective_has_data(operation) || is_ibarrier) &&
           !operation->is_persistent && !collective_is_among_neighbours(operation);
}

void far_sum_start(struct operation *operation, struct mpi_frame *frame)
{
    struct contribution own = {operation->held_undefined.stack != 0, operation->entered.clock, mpi.world.rank};
    frame->call->side_call =
        (struct side_call){.kind = SIDE_SUM, .contribution = own, .key = collective_key(operation)};
    operation->references++;
    map_put(&unfinished, collective_key(operation), (uint64_t)operation);
}

void far_sum_finished(uint64_t key, const struct contribution *sum)
{
    struct operation *operation = map_get_pointer(&unfinished, key);
    if (!operation)
        return;
    map_remove(&unfinished, key);
    operation->sum = *sum;
    operation->has_sum = true;
    operation_release(operation);
}

// A rank that gets nothing still waits for its part in the sum, since other ranks' parts may go through it.
bool far_sum_settle(const struct operation *operation, struct mpi_frame *frame)
{
    return operation->has_sum || !far_sum_follows(operation) || !is_trusted(operation->comm->id, TRAFFIC_COLLECTIVES) ||
           !exchange_wait(frame, SIDE_PROGRESS);
}
