// The channel's members, and the choice of a way to each.
#include "runtime/tools/mpi/channel/channel.h"

#include <stdlib.h>

#include "common/run_directory/roster.h"
#include "runtime/findings/output.h"
#include "runtime/tools/mpi/channel/mailbox.h"
#include "runtime/tools/mpi/channel/packets.h"
#include "runtime/tools/mpi/state.h"

enum { NO_MEMBER = -1 };

static struct roster roster;
static bool is_open, has_far_members;
static int member_count;
static int *member_numbers, *lanes; // by world rank; a far member has no lane
static VECTOR(int) near_ranks;      // by lane

void channel_announce(void)
{
    if (process.options.out_dir && process.options.world_size != 1)
        roster_announce(process.options.out_dir);
}

// Returns false until it is known.
static bool find_members(bool *is_member)
{
    if (!process.options.out_dir || mpi.world.size == 1) {
        is_member[mpi.world.rank] = true;
        if (process.options.out_dir)
            roster_withdraw(process.options.out_dir);
        return true;
    }
    if (!roster.directory)
        roster = (struct roster){.directory = process.options.out_dir,
                                 .first_rank = shown_rank(0),
                                 .rank = mpi.world.rank,
                                 .size = mpi.world.size};
    return roster_step(&roster, is_member) != ROSTER_OPEN;
}

static void list_members(const bool *is_member, int *world_ranks)
{
    member_numbers = xcalloc(mpi.world.size, sizeof *member_numbers);
    lanes = xcalloc(mpi.world.size, sizeof *lanes);
    for (int rank = 0; rank < mpi.world.size; rank++) {
        member_numbers[rank] = lanes[rank] = NO_MEMBER;
        if (is_member[rank] && is_member[mpi.world.rank])
            world_ranks[member_numbers[rank] = member_count++] = rank;
    }
    if (member_count < mpi.world.size)
        log_note_once(
            NOTE_REMARK, "channel", 0,
            "Some ranks are unchecked or use another run directory, so waits for them are not counted.%s",
            mpi.checks_memory
                ? " Messages to them are not matched, and undefined data for them is reported when it is sent."
                : "");
}

int channel_members(int *world_ranks)
{
    // A process gets one channel, even if its library lets it initialise MPI again.
    if (member_numbers)
        return 0;
    bool *is_member = xcalloc(mpi.world.size, sizeof *is_member);
    bool is_known = find_members(is_member);
    if (is_known)
        list_members(is_member, world_ranks);
    free(is_member);
    return is_known ? member_count : -1;
}

bool channel_mailboxes_connect(const struct mailbox_address *all)
{
    roster_clear(&roster);
    VECTOR(struct mailbox_address) near = {0};
    uint64_t host = all[member_numbers[mpi.world.rank]].host;
    for (int rank = 0; rank < mpi.world.size; rank++) {
        if (member_numbers[rank] != NO_MEMBER && all[member_numbers[rank]].host == host) {
            lanes[rank] = (int)near.count;
            *VECTOR_PUSH(&near_ranks) = rank;
            *VECTOR_PUSH(&near) = all[member_numbers[rank]];
        }
    }
    has_far_members = near.count < (size_t)member_count;
    bool is_connected = mailbox_connect(near.items, (int)near.count, lanes[mpi.world.rank]);
    free(near.items);
    return is_connected;
}

bool channel_start(bool uses_mailboxes, struct packet_slots *slots)
{
    for (int rank = 0; !uses_mailboxes && rank < mpi.world.size; rank++)
        lanes[rank] = NO_MEMBER;
    has_far_members |= !uses_mailboxes;
    if (has_far_members)
        packets_open(slots, member_count, member_numbers[mpi.world.rank]);
    is_open = true;
    return has_far_members;
}

void channel_shut(void)
{
    is_open = false;
}

bool channel_has(int rank)
{
    return is_open && rank >= 0 && rank < mpi.world.size && member_numbers[rank] != NO_MEMBER;
}

bool channel_is_near(int rank)
{
    return channel_has(rank) && lanes[rank] != NO_MEMBER;
}

int channel_lane(int rank)
{
    return lanes[rank];
}

int channel_rank_in_lane(int lane)
{
    return (size_t)lane < near_ranks.count ? near_ranks.items[lane] : NO_RANK;
}

void channel_post(int rank, struct note *head, size_t head_size, struct bytes payload)
{
    head->size = head_size + payload.size;
    head->head_size = head_size;
    head->source = mpi.world.rank;
    if (!channel_has(rank))
        return;
    if (lanes[rank] != NO_MEMBER)
        mailbox_post(lanes[rank], head, payload);
    else
        packets_post(member_numbers[rank], head, payload);
}

void channel_read(note_reader *read)
{
    if (is_open && lanes[mpi.world.rank] != NO_MEMBER)
        mailbox_read(read);
    if (is_open && has_far_members)
        packets_read(read);
}

bool channel_has_notes(void)
{
    return is_open &&
           ((lanes[mpi.world.rank] != NO_MEMBER && mailbox_has_notes()) || (has_far_members && packets_have_notes()));
}

bool channel_needs_progress(void)
{
    return is_open && has_far_members && packets_need_progress();
}
