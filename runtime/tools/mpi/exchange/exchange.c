// Leads each call and each note to the part that deals with it.
#include "runtime/tools/mpi/exchange/exchange.h"

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/mailbox.h"
#include "runtime/tools/mpi/channel/packets.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/exchange/agreement.h"
#include "runtime/tools/mpi/exchange/far_sum.h"
#include "runtime/tools/mpi/exchange/parcels.h"
#include "runtime/tools/mpi/exchange/payload.h"
#include "runtime/tools/mpi/exchange/receives.h"
#include "runtime/tools/mpi/exchange/replies.h"
#include "runtime/tools/mpi/exchange/sends.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/requests.h"
#include "runtime/tools/mpi/waits/collective_clocks.h"
#include "runtime/tools/mpi/windows/nocheck.h"
#include "runtime/tools/mpi/windows/nostore.h"
#include "runtime/tools/mpi/windows/remote_access.h"

enum { LONGEST_WAIT_MS = 10000 };

static int closing_round;

static void read_note(const struct note *note)
{
    static note_reader *const readers[] = {
        [NOTE_MODULE... NOTE_SITE] = sites_read,
        [NOTE_DISTRUST] = trust_read,
        [NOTE_UNDEFINED_RETURNED] = payload_read_returned,
        [NOTE_MESSAGE] = receives_read,
        [NOTE_MESSAGE_RETURNED... NOTE_MESSAGE_EARLY] = sends_read_returned,
        [NOTE_REQUESTS_ARRIVED] = replies_read,
        [NOTE_DESCRIPTION... NOTE_DESCRIPTION_RETURNED] = agreement_read,
        [NOTE_PARCEL] = parcels_read,
        [NOTE_CLOCK] = collective_clocks_read,
        [NOTE_WINDOW... NOTE_GOT] = remote_access_read,
        [NOTE_NOCHECK] = nocheck_read,
    };
    readers[note->type](note);
}

void exchange_read(void)
{
    channel_read(read_note);
}

bool exchange_carries_state(const struct operation *operation)
{
    if (process.options.mpi_uninit_sends == UNINIT_SENDS_ALL)
        return false;
    if (operation->function->action == ACTION_ONE_SIDED)
        return operation->can_tell_target;
    if (operation->is_collective || (operation->is_partitioned && operation->comm))
        return parcels_can_carry(operation);
    return sends_have_note(operation);
}

// ---- Side calls

// A callback or signal handler that runs during a side call may find the wrappers' lock taken.
static bool ask(struct mpi_frame *frame, enum side_call_kind kind)
{
    for (const struct mpi_frame *outer = frame->outer; outer; outer = outer->outer)
        if (outer->call->side_call.kind != SIDE_NONE)
            return false;
    frame->call->side_call = (struct side_call){.kind = kind};
    return true;
}

bool exchange_wait(struct mpi_frame *frame, enum side_call_kind kind)
{
    uint64_t now_ms = monotonic_ms();
    if (!frame->waiting_since_ms)
        frame->waiting_since_ms = now_ms;
    return now_ms - frame->waiting_since_ms < LONGEST_WAIT_MS && ask(frame, kind);
}

// ---- Before the real call

void exchange_prefetch(struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    if (operation->send.exists && channel_is_near(operation->send.peer))
        mailbox_prepare_post(channel_lane(operation->send.peer));
    if (operation->receive.exists && channel_is_near(operation->receive.peer) && !call_has(frame->call, ARG_NEWREQUEST))
        frame->call->expected_note = mailbox_next_note(channel_lane(operation->receive.peer));
}

// Partitioned operations match in the order in which they were made, once for all.
static void number_partitioned(struct operation *operation)
{
    bool sends = operation->send.exists;
    const struct leg *leg = sends ? &operation->send : &operation->receive;
    if (!leg->exists)
        return;
    uint64_t envelope = ledger_hash(sends ? mpi.world.rank : leg->peer, leg->tag);
    uint64_t key = ledger_hash(envelope, sends ? leg->peer : NO_RANK);
    uint64_t count = map_get(&operation->comm->partitioned_counts, key) + 1;
    map_put(&operation->comm->partitioned_counts, key, count);
    operation->sequence = ledger_hash(envelope, count);
}

static bool has_parcels(const struct operation *operation)
{
    return mpi.checks_memory && operation->comm && operation->comm->id &&
           (operation->is_collective ? collective_has_data(operation)
                                     : operation->is_partitioned && operation->receive.exists);
}

void exchange_start(struct operation *operation, const struct mpi_frame *frame)
{
    if (!channel_has(mpi.world.rank))
        return;
    operation->start_count++;
    if (operation->is_collective && operation->comm->id) {
        collective_clocks_post(operation);
        operation->has_settled_clocks = false;
    }
    if (has_parcels(operation) && operation->is_collective)
        parcels_post(operation, frame);
    sends_post(operation, frame);
    receives_post(operation, frame);
}

// A rank that runs without mpigrind would never make the barrier.
static bool needs_barrier(const struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    return process.options.mpi_sync_sends && operation->comm->reach.is_whole && collective_has_data(operation) &&
           !call_has(frame->call, ARG_NEWREQUEST);
}

static void collective_begins(struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    if (mpi.checks_memory && is_trusted(operation->comm->id, TRAFFIC_COLLECTIVES) && !agreement_describe(frame)) {
        distrust_everywhere(operation->comm, TRAFFIC_COLLECTIVES);
        return;
    }
    if (is_trusted(operation->comm->id, TRAFFIC_COLLECTIVES))
        collective_clocks_prepare(frame);
    if (!operation->is_persistent)
        exchange_start(operation, frame);
    if (needs_barrier(frame))
        ask(frame, SIDE_BARRIER);
}

static void operation_begins(struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    bool is_message = frame->function->action == ACTION_MESSAGE;
    if (operation->is_collective)
        collective_begins(frame);
    else if (operation->is_partitioned)
        number_partitioned(operation);
    else if (call_has(frame->call, ARG_MESSAGE))
        receives_take_probed(frame);
    else if ((is_message && !operation->is_persistent) || call_is(frame->call, TRAIT_MATCHES))
        exchange_start(operation, frame);
}

void exchange_call_begins(struct mpi_frame *frame)
{
    if (!channel_has(mpi.world.rank))
        return;
    trust_call_begins(frame);
    struct operation *cancelled = frame->function->action == ACTION_CANCEL ? requests_operation(frame, 0) : NULL;
    if (cancelled && cancelled->is_active) {
        sends_cancel(cancelled);
        receives_cancel(cancelled);
    }
    if (frame->operation)
        operation_begins(frame);
    if (frame->call->side_call.kind == SIDE_NONE && (channel_needs_progress() || receives_hold_up(frame)))
        ask(frame, SIDE_PROGRESS);
}

void exchange_side_call_made(struct mpi_frame *frame)
{
    frame->call->side_call.kind = SIDE_NONE;
    if (receives_hold_up(frame))
        ask(frame, SIDE_PROGRESS);
}

// ---- After it

void exchange_finish(struct operation *operation, struct mpi_frame *frame, const struct arrival *arrival)
{
    if (operation->posted_receive)
        receives_finish(operation, arrival);
    else if (!has_parcels(operation) && !(operation->is_collective && operation->comm->id))
        return;
    operation->references++;
    *VECTOR_PUSH(&frame->unsettled) = operation;
}

static void started_call_ended(const struct mpi_frame *frame, bool has_succeeded)
{
    for (size_t i = 0; i < frame->handles.count; i++) {
        struct operation *operation = requests_operation(frame, i);
        if (operation)
            sends_call_ended(operation, has_succeeded);
        if (operation && !has_succeeded)
            receives_call_failed(operation);
    }
}

static void call_failed(struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    exchange_read();
    if (operation->is_collective)
        distrust_everywhere(operation->comm, TRAFFIC_COLLECTIVES);
    else if (!operation->is_persistent)
        sends_call_ended(operation, false);
    receives_call_failed(operation);
}

void exchange_call_ended(struct mpi_frame *frame, bool has_succeeded)
{
    struct operation *operation = frame->operation;
    enum mpi_action action = frame->function->action;
    frame->has_returned = true;
    if (!channel_has(mpi.world.rank))
        return;
    if (action == ACTION_START)
        started_call_ended(frame, has_succeeded);
    if (operation && !has_succeeded)
        call_failed(frame);
    if (!operation || !has_succeeded)
        return;
    trust_call_succeeded(frame);
    if (call_is(frame->call, TRAIT_MATCHES))
        receives_probed(frame);
    if (operation->is_persistent || action == ACTION_PROBE)
        return;
    sends_call_ended(operation, true);
    frame->must_start_sum = operation->is_collective && far_sum_follows(operation);
    if (!call_has(frame->call, ARG_NEWREQUEST))
        exchange_finish(operation, frame, &frame->call->arrival);
}

static bool settle_operation(struct operation *operation, struct mpi_frame *frame)
{
    if (operation->posted_receive)
        return receives_settle(operation, frame);
    if (operation->is_collective && !operation->has_settled_clocks) {
        if (!far_sum_settle(operation, frame) || !collective_clocks_settle(operation, frame))
            return false;
        operation->has_settled_clocks = true;
    }
    return !has_parcels(operation) || parcels_settle(operation, frame);
}

static bool settle_operations(struct mpi_frame *frame)
{
    for (; frame->settled_count < frame->unsettled.count; frame->settled_count++)
        if (!settle_operation(frame->unsettled.items[frame->settled_count], frame))
            return false;
    return true;
}

bool exchange_settle(struct mpi_frame *frame)
{
    bool has_progressed = frame->call->side_call.kind != SIDE_NONE;
    frame->call->side_call.kind = SIDE_NONE;
    if (!channel_has(mpi.world.rank))
        return true;
    receives_status_known(frame);
    if (frame->must_start_sum) {
        frame->must_start_sum = false;
        far_sum_start(frame->operation, frame);
        return false;
    }
    // Any call may be how the program learns that a far rank has written to a window.
    if (!has_progressed && remote_access_has_far_window() && ask(frame, SIDE_PROGRESS))
        return false;
    exchange_read();
    if (!settle_operations(frame) || !remote_access_settle(frame))
        return false;
    return !channel_needs_progress() || !ask(frame, SIDE_PROGRESS);
}

void exchange_request_failed(struct operation *operation)
{
    exchange_read();
    receives_call_failed(operation);
}

void exchange_abandon(struct operation *operation)
{
    receives_detach(operation);
    replies_judge(operation, 0);
}

// ---- The end

void exchange_close(void)
{
    exchange_read();
    agreement_begin_closing();
}

// The first round brings all that the program's calls have posted, and the second what is returned then.
bool exchange_closing_round_ends(const int64_t *packet_counts)
{
    exchange_read();
    if (packet_counts && !packets_have_arrived(packet_counts))
        return false;
    if (++closing_round == CLOSING_ROUNDS) {
        channel_shut();
        return true;
    }
    receives_close();
    agreement_close();
    parcels_close();
    nostore_close();
    return true;
}

void exchange_report_held(void)
{
    exchange_read();
    for (struct operation *operation = active_operations; operation; operation = operation->older)
        replies_judge(operation, 0);
}
