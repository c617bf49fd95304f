// Reads the threads' calls and the unfinished operations as a list of waits.
#include "runtime/tools/mpi/blocked.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "runtime/tools/mpi/requests.h"

enum { MOST_MEMBER_RANGES = 64 };

static uint64_t unseen_done_ns; // when the slowest link would have sent it all

void blocked_note_unseen_transfer(uint64_t bytes)
{
    if (bytes >= SLOWEST_BYTES_PER_MS)
        unseen_done_ns = max_u64(unseen_done_ns, monotonic_ns() + bytes / SLOWEST_BYTES_PER_MS * 1000000);
}

static void count_sleep(struct mpi_thread *thread)
{
    __atomic_store_n(&thread->sleeps, thread->sleeps + 1, __ATOMIC_RELAXED);
}

void blocked_syscall_before(struct thread *thread, const struct syscall *call)
{
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !call->arguments[3] &&
        !mode_is_mpi(thread->mode) && !(thread->mpi->sleeps & 1))
        count_sleep(thread->mpi);
}

void blocked_syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    (void)call;
    (void)result;
    if (thread->mpi && thread->mpi->sleeps & 1)
        count_sleep(thread->mpi);
}

// Unlike file access, say, which may take any time.
static bool needs_peers(const struct operation *operation)
{
    return operation->comm != NULL;
}

bool blocked_in(const struct frame *frame)
{
    if (!frame || frame->is_in_callback)
        return false;
    if (!frame->function->position[ARG_REQUESTS])
        return frame->operation && needs_peers(frame->operation) && !frame->function->position[ARG_NEWREQUEST];
    bool has_any = false;
    for (size_t i = 0; frame->function->traits & TRAIT_WAITS && i < frame->handles.count; i++) {
        const struct operation *operation = requests_operation(frame, i);
        if (frame->handles.items[i] == mpi.constants.request_null || (operation && !operation->is_active))
            continue;
        if (!operation || !needs_peers(operation))
            return false;
        has_any = true;
    }
    return has_any;
}

bool blocked_now(uint64_t *activity)
{
    bool any_is_blocked = false, any_could_call = false;
    *activity = mpi.clock;
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        uint64_t sleeps = __atomic_load_n(&thread->sleeps, __ATOMIC_RELAXED);
        if (blocked_in(thread->frame)) {
            any_is_blocked = true;
        } else if (mpi.world.has_concurrent_calls && !thread->belongs_to_library) {
            any_could_call |= !(sleeps & 1);
            *activity += sleeps;
        }
    }
    return any_is_blocked && !any_could_call && !mpi.has_outside_peers;
}

static void add_wait(wait_list *waits, const struct operation *operation, struct wait wait)
{
    wait.comm_identity = operation->comm->identity;
    wait.comm_size = operation->comm->size + (operation->comm->is_inter ? operation->comm->peer_count : 0);
    snprintf(wait.function, sizeof wait.function, "%s", operation->function->name);
    *VECTOR_PUSH(waits) = wait;
    if (wait.urgency == WAIT_POSTED || wait.peer != WAIT_ANY)
        return;
    const struct comm *comm = operation->comm;
    for (int i = 0, ranges = 0; i < comm->peer_count && ranges < MOST_MEMBER_RANGES; i++) {
        struct wait *last = &waits->items[waits->count - 1];
        if (ranges && last->peer + last->tag == comm->world_ranks[i]) {
            last->tag++;
        } else {
            *VECTOR_PUSH(waits) = (struct wait){.kind = WAIT_MEMBERS, .peer = comm->world_ranks[i], .tag = 1};
            ranges++;
        }
    }
}

static void add_leg(wait_list *waits, const struct operation *operation, enum wait_kind kind, enum wait_urgency urgency)
{
    const struct leg *leg = kind == WAIT_SEND ? &operation->send : &operation->receive;
    if (leg->exists)
        add_wait(waits, operation,
                 (struct wait){.kind = kind,
                               .urgency = urgency,
                               .peer = leg->peer < 0 ? WAIT_ANY : leg->peer,
                               .tag = leg->tag == ANY_TAG ? WAIT_ANY : leg->tag,
                               .bytes = operation->bytes_sent});
}

static void add_operation(wait_list *waits, const struct operation *operation, enum wait_urgency urgency)
{
    if (!operation || !needs_peers(operation))
        return;
    // Either half of an exchange may have finished, and a partitioned message may be matched and still not ready.
    if (urgency == WAIT_BLOCKING &&
        ((operation->send.exists && operation->receive.exists) || operation->is_partitioned))
        urgency = WAIT_AWAITED;
    add_leg(waits, operation, WAIT_RECEIVE, urgency);
    add_leg(waits, operation, WAIT_SEND, urgency);
    if (operation->send.exists || operation->receive.exists || operation->has_null_peer)
        return;
    bool has_target = operation->function->position[ARG_TARGET];
    enum mpi_action action = operation->function->action;
    bool is_within_group = !operation->comm->is_inter, has_root = operation->function->position[ARG_ROOT];
    bool has_one_size = action == ACTION_BCAST || action == ACTION_REDUCE || action == ACTION_ALLREDUCE;
    add_wait(waits, operation,
             (struct wait){
                 .tag = has_root && is_within_group ? comm_world_rank(operation->comm, operation->target) : WAIT_ANY,
                 .agreed_bytes =
                     has_one_size && is_within_group ? max_u64(operation->bytes_sent, operation->bytes_received) : 0,
                 .kind = operation->is_collective ? WAIT_COLLECTIVE : WAIT_OTHER,
                 .urgency = urgency,
                 .peer = has_target ? comm_world_rank(operation->comm, operation->target) : WAIT_ANY,
                 .bytes = operation->bytes_sent + operation->bytes_received});
}

static void add_frame(wait_list *waits, const struct frame *frame)
{
    bool is_all = frame->function->action == ACTION_COMPLETE_ALL;
    add_operation(waits, frame->operation, WAIT_BLOCKING);
    for (size_t i = 0; frame->function->position[ARG_REQUESTS] && i < frame->handles.count; i++) {
        const struct operation *operation = requests_operation(frame, i);
        if (operation && operation->is_active)
            add_operation(waits, operation, is_all && frame->handles.count > 1 ? WAIT_AWAITED : WAIT_BLOCKING);
    }
}

struct blocked_rank blocked_describe(const struct frame *only, wait_list *waits)
{
    struct blocked_rank rank = {0};
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        if (only ? thread->frame == only : blocked_in(thread->frame)) {
            snprintf(rank.call, sizeof rank.call, "%s", thread->frame->function->name);
            add_frame(waits, thread->frame);
        }
    }
    for (const struct operation *operation = active_operations; operation && !only; operation = operation->older)
        add_operation(waits, operation, WAIT_POSTED);
    uint64_t now = monotonic_ns();
    rank.unseen_ms = unseen_done_ns > now ? (unseen_done_ns - now) / 1000000 : 0;
    rank.waits = waits->items;
    rank.wait_count = waits->count;
    return rank;
}
