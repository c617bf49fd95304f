// Opens and closes the private communicator of the channel between ranks.
#include <time.h>

#include "mpi-wrappers/wrappers.h"

static MPI_Comm channel;
static int member_count;
static bool is_open, uses_packets;
static struct packet_slots slots;

void channel_progress(void)
{
    int has_message = 0;
    if (uses_packets)
        packets_progress();
    else if (is_open)
        PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, channel, &has_message, MPI_STATUS_IGNORE);
}

static void exchange_packet_counts(int64_t *counts)
{
    MPI_Request request;
    packets_progress();
    runtime_packets_sent(counts + member_count);
    PMPI_Ialltoall(counts + member_count, 1, MPI_INT64_T, counts, 1, MPI_INT64_T, channel, &request);
    for (int is_finished = 0; !is_finished; PMPI_Test(&request, &is_finished, MPI_STATUS_IGNORE))
        packets_progress();
}

// MPICH over UCX's TCP hangs in MPI_Finalize if one rank closes its connections while another is still in an earlier
// call: that one helps the first to finish, and then has nobody to help it. So all get time to leave the last call.
static void let_far_ranks_leave(void)
{
#ifdef MPICH_VERSION
    enum { PAUSE_NS = 100 * 1000 * 1000 };
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
#endif
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, and the oldest last. Libraries communicate in theirs,
// so this is the first moment at which the program is sure to have sent and received everything.
static int close_channel(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    int64_t *counts = uses_packets ? scratch_allocate(2 * (size_t)member_count, sizeof *counts) : NULL;
    runtime_channel_close();
    for (int round = 0; round < CLOSING_ROUNDS; round++) {
        if (uses_packets)
            exchange_packet_counts(counts);
        else
            PMPI_Barrier(channel);
        while (!runtime_closing_round_ends(counts))
            channel_progress();
    }
    if (uses_packets) {
        packets_stop();
        let_far_ranks_leave();
    }
    is_open = uses_packets = false;
    scratch_free(counts);
    return PMPI_Comm_free(&channel);
}

// MPI_COMM_NULL_COPY_FN is a symbol of the library in some MPIs, and the wrappers import only its data and PMPI.
static int copy_nothing(MPI_Comm self, int key, void *state, void *value, void *copy, int *is_copied)
{
    (void)self, (void)key, (void)state, (void)value, (void)copy;
    *is_copied = 0;
    return MPI_SUCCESS;
}

// Ranks that run without mpigrind would never join a collective on MPI_COMM_WORLD.
static bool join_members(MPI_Group world)
{
    int world_size = 0;
    PMPI_Group_size(world, &world_size);
    int *members = scratch_allocate(world_size, sizeof *members);
    while ((member_count = runtime_channel_members(members)) < 0)
        continue;
    MPI_Group group;
    if (member_count) {
        PMPI_Group_incl(world, member_count, members, &group);
        PMPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &channel);
        PMPI_Group_free(&group);
    }
    scratch_free(members);
    return member_count > 0;
}

// Mailboxes serve everyone or no one, so that any two members agree on how they talk.
static bool connect_mailboxes(void)
{
    struct mailbox_address own, *all = scratch_allocate(member_count, sizeof *all);
    runtime_mailbox_make(&own);
    PMPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, channel);
    int is_connected = runtime_mailboxes_connect(all), all_are_connected = 0;
    PMPI_Allreduce(&is_connected, &all_are_connected, 1, MPI_INT, MPI_MIN, channel);
    scratch_free(all);
    return all_are_connected;
}

void channel_open(MPI_Group world)
{
    if (is_open || !join_members(world))
        return;
    is_open = true;
    uses_packets = runtime_channel_start(connect_mailboxes(), &slots);
    if (uses_packets)
        packets_start(channel, &slots);
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(copy_nothing, close_channel, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}
