// Answers the wrappers' requests about the channel between ranks: see common/formats/requests.h.
#include "runtime/core/hook.h"
#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/mailbox.h"
#include "runtime/tools/mpi/channel/packets.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/far_sum.h"
#include "runtime/tools/mpi/wrappers.h"

static uint64_t on_channel_members(struct thread *thread, uint64_t world_ranks)
{
    (void)thread;
    return channel_members((int *)world_ranks);
}

static uint64_t on_mailbox_make(struct thread *thread, uint64_t own)
{
    (void)thread;
    mailbox_make((struct mailbox_address *)own);
    return 0;
}

static uint64_t on_mailboxes_connect(struct thread *thread, uint64_t all)
{
    (void)thread;
    return channel_mailboxes_connect((const struct mailbox_address *)all);
}

static uint64_t on_channel_start(struct thread *thread, uint64_t uses_mailboxes)
{
    return channel_start((uint8_t)uses_mailboxes, (struct packet_slots *)hook_argument(thread, 1));
}

static uint64_t on_packet_take(struct thread *thread, uint64_t packet)
{
    (void)thread;
    return packets_take((struct packet *)packet);
}

static uint64_t on_packets_read(struct thread *thread, uint64_t nothing)
{
    (void)thread, (void)nothing;
    exchange_read();
    return 0;
}

static uint64_t on_sum_finished(struct thread *thread, uint64_t key)
{
    far_sum_finished(key, (const struct contribution *)hook_argument(thread, 1));
    return 0;
}

static uint64_t on_channel_close(struct thread *thread, uint64_t nothing)
{
    (void)thread, (void)nothing;
    exchange_close();
    return 0;
}

static uint64_t on_packets_sent(struct thread *thread, uint64_t counts)
{
    (void)thread;
    packets_sent((int64_t *)counts);
    return 0;
}

static uint64_t on_closing_round_ends(struct thread *thread, uint64_t counts)
{
    (void)thread;
    return exchange_closing_round_ends((const int64_t *)counts);
}

const struct request channel_requests[] = {
    {"runtime_channel_members", on_channel_members},
    {"runtime_mailbox_make", on_mailbox_make},
    {"runtime_mailboxes_connect", on_mailboxes_connect},
    {"runtime_channel_start", on_channel_start},
    {"runtime_packet_take", on_packet_take},
    {"runtime_packets_read", on_packets_read},
    {"runtime_sum_finished", on_sum_finished},
    {"runtime_channel_close", on_channel_close},
    {"runtime_packets_sent", on_packets_sent},
    {"runtime_closing_round_ends", on_closing_round_ends},
    {0},
};
