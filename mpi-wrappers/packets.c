// Carries the runtime's packets between hosts. Nothing here waits for another rank.
#include "mpi-wrappers/wrappers.h"

struct unfinished_send {
    struct unfinished_send *next;
    MPI_Request request;
    struct packet packet;
};

struct unfinished_sum {
    struct unfinished_sum *next;
    MPI_Request request;
    uint64_t key;
    struct contribution own, sum;
};

// One thread at a time takes packets and sends them, which keeps them in order.
static bool is_locked;
static MPI_Comm channel;
static struct packet_slots *slots;
static MPI_Request receives[PACKET_SLOTS];
static struct unfinished_send *oldest_send, *newest_send, *spare_send;
static struct unfinished_sum *sums;
static MPI_Datatype contribution_type;
static MPI_Op adding;

static void lock(void)
{
    while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
        continue;
}

static void unlock(void)
{
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

static bool is_finished(MPI_Request *request)
{
    int flag = 0;
    return PMPI_Test(request, &flag, MPI_STATUS_IGNORE) != MPI_SUCCESS || flag;
}

static void post_receives(void)
{
    for (uint64_t next; (next = slots->posted) < slots->read + PACKET_SLOTS; slots->posted = next + 1) {
        struct packet *slot = &slots->slots[next % PACKET_SLOTS];
        PMPI_Wait(&receives[next % PACKET_SLOTS], MPI_STATUS_IGNORE);
        slot->checksum = slot->length = 0;
        PMPI_Irecv(slot, sizeof *slot, MPI_BYTE, MPI_ANY_SOURCE, 0, channel, &receives[next % PACKET_SLOTS]);
    }
}

static void receive_packets(void)
{
    for (uint64_t read = UINT64_MAX; read != slots->read;) {
        read = slots->read;
        post_receives();
        if (is_finished(&receives[read % PACKET_SLOTS]))
            runtime_packets_read();
    }
}

static void send_packets(void)
{
    for (;;) {
        struct unfinished_send *send = spare_send ? spare_send : scratch_allocate(1, sizeof *send);
        int member = runtime_packet_take(&send->packet);
        spare_send = member < 0 ? send : NULL;
        if (member < 0)
            return;
        int size = (int)(offsetof(struct packet, bytes) + send->packet.length);
        PMPI_Isend(&send->packet, size, MPI_BYTE, member, 0, channel, &send->request);
        send->next = NULL;
        *(oldest_send ? &newest_send->next : &oldest_send) = send;
        newest_send = send;
    }
}

static void free_finished_sends(void)
{
    while (oldest_send && is_finished(&oldest_send->request)) {
        struct unfinished_send *send = oldest_send;
        oldest_send = send->next;
        scratch_free(send);
    }
}

static void report_finished_sums(void)
{
    for (struct unfinished_sum **link = &sums, *it; (it = *link);) {
        if (!is_finished(&it->request)) {
            link = &it->next;
            continue;
        }
        runtime_sum_finished(it->key, &it->sum);
        *link = it->next;
        scratch_free(it);
    }
}

void packets_progress(void)
{
    lock();
    send_packets();
    free_finished_sends();
    receive_packets();
    report_finished_sums();
    unlock();
}

static void add_contributions(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        const struct contribution *more = (const struct contribution *)from + i;
        struct contribution *sum = (struct contribution *)to + i;
        sum->senders += more->senders;
        if (more->clock > sum->clock || (more->clock == sum->clock && more->rank < sum->rank)) {
            sum->clock = more->clock;
            sum->rank = more->rank;
        }
    }
}

// It runs on the program's own communicator, where every rank starts it right after the same collective. The library
// then forwards it even through ranks that are blocked in other calls.
void packets_start_sum(const struct mpi_call *call)
{
    MPI_Comm comm = HANDLE_FROM(MPI_Comm, call_argument(call, ARG_COMM));
    enum mpi_action action = call->function->action;
    int root = (int)call_argument(call, ARG_ROOT);
    struct unfinished_sum *it = scratch_allocate(1, sizeof *it);
    it->key = call->side_call.key;
    it->own = call->side_call.contribution;
    if (action == ACTION_BCAST || action == ACTION_SCATTER) {
        it->sum = it->own;
        PMPI_Ibcast(&it->sum, 1, contribution_type, root, comm, &it->request);
    } else if (action == ACTION_GATHER || action == ACTION_REDUCE) {
        PMPI_Ireduce(&it->own, &it->sum, 1, contribution_type, adding, root, comm, &it->request);
    } else if (action == ACTION_SCAN) {
        PMPI_Iscan(&it->own, &it->sum, 1, contribution_type, adding, comm, &it->request);
    } else if (action == ACTION_EXSCAN) {
        PMPI_Iexscan(&it->own, &it->sum, 1, contribution_type, adding, comm, &it->request);
    } else {
        PMPI_Iallreduce(&it->own, &it->sum, 1, contribution_type, adding, comm, &it->request);
    }
    lock();
    it->next = sums;
    sums = it;
    unlock();
}

void packets_start(MPI_Comm comm, struct packet_slots *ring)
{
    channel = comm;
    slots = ring;
    PMPI_Type_contiguous(sizeof(struct contribution) / sizeof(uint64_t), MPI_UINT64_T, &contribution_type);
    PMPI_Type_commit(&contribution_type);
    PMPI_Op_create(add_contributions, 1, &adding);
    for (int i = 0; i < PACKET_SLOTS; i++)
        receives[i] = MPI_REQUEST_NULL;
    post_receives();
}

void packets_stop(void)
{
    for (int i = 0; i < PACKET_SLOTS; i++) {
        if (!is_finished(&receives[i]))
            PMPI_Cancel(&receives[i]);
        PMPI_Wait(&receives[i], MPI_STATUS_IGNORE);
    }
    PMPI_Op_free(&adding);
    PMPI_Type_free(&contribution_type);
    // The library may still read these, so their memory stays.
    for (struct unfinished_send *send = oldest_send; send; send = send->next)
        if (!is_finished(&send->request))
            PMPI_Request_free(&send->request);
}
