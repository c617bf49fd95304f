// Follows each receive from its posting to its note. pairing.h has the rule.
//
// A receive that finishes before its note is known stays behind, so that its signature can be checked later. The
// program waits for a note only where undefined bits may depend on it.
#include "runtime/tools/mpi/exchange/receives.h"

#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/pairing.h"
#include "runtime/tools/mpi/exchange/payload.h"
#include "runtime/tools/mpi/exchange/replies.h"
#include "runtime/tools/mpi/exchange/sends.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/requests.h"
#include "runtime/tools/mpi/waits/clock.h"

struct message {
    struct queued_note queued;
    uint32_t answered_request; // see replies_heard_from()
    struct message_note note;  // with its payload
};

struct receive {
    struct posted_receive posted;
    struct operation *operation; // NULL once that is done with it, and between MPI_Mprobe and MPI_Mrecv
    struct message *message;     // NULL until it is paired
    const char *function;
    struct signature *signature; // or NULL
    uint64_t room;
    int64_t arrived; // bytes, or ARRIVED_UNKNOWN
    stack_id stack;
    bool is_in_pairing, is_matched, is_probed;
    bool is_out_of_order; // another thread posted a receive for the same messages meanwhile
    uint64_t asked_by;    // the clock of the last call that asked for its status
};

static void on_paired(struct posted_receive *posted, struct queued_note *queued);

static struct pairing pairing = {.paired = on_paired};
static struct map probed; // by MPI_Message
static unsigned statuses_being_asked;
// A blocking receive needs one of each, and what it takes after its message has come adds to the latency.
static struct receive *spare_receive;
static struct message *spare_message;

static struct message *message_copy(const struct note *note)
{
    struct message *message = note_has_payload(note) ? NULL : spare_message;
    if (message) {
        spare_message = NULL;
        message->note = *(const struct message_note *)note;
    } else {
        message = xmalloc(offsetof(struct message, note) + note->size);
        memcpy(&message->note, note, note->size);
    }
    return message;
}

static void message_free(struct message *message)
{
    if (spare_message || note_has_payload(&message->note.head))
        free(message);
    else
        spare_message = message;
}

// ---- The end of a receive

static COLD void report_mismatch(const struct receive *receive, const struct message *message, enum likeness likeness,
                                 const char *outcome)
{
    const struct message_note *note = &message->note;
    struct site site = note_site(&note->head);
    struct digest room = signature_digest(receive->signature, receive->room);
    struct finding finding = {.kind = FINDING_MPI_TYPE_MISMATCH,
                              .severity = likeness == LIKENESS_NONE ? SEVERITY_ERROR : SEVERITY_WARNING,
                              .stack = receive->stack,
                              .related = {{RELATED_PEER, "The message was sent by a call", site.stack}},
                              .related_count = 1};
    finding.access_size = finding.severity;
    const char *problem = likeness == LIKENESS_NONE ? "has other types than" : "differs in sign from";
    misuse_report_text(NULL, finding,
                       xasprintf("The message %s its %s\nRank %d sent %s with %s, tag %d\n%s has room for %s%s%s",
                                 note->digest.bytes > receive->room ? "is longer than" : problem, receive->function,
                                 shown_rank(note->head.source), digest_text(&note->digest).text, site.function,
                                 note->tag, receive->function, digest_text(&room).text, outcome ? "\n" : "",
                                 outcome ? outcome : ""));
}

static bool is_certain(const struct receive *receive)
{
    return receive->message && !receive->is_out_of_order && !receive->message->queued.is_out_of_order &&
           (receive->arrived == ARRIVED_UNKNOWN || (uint64_t)receive->arrived == receive->message->note.digest.bytes);
}

// Checks the signature, and gives the undefined bits to `piece`, or with NULL back to the sender.
static void use_note(struct receive *receive, const struct piece *piece)
{
    const struct message *message = receive->message;
    if (mpi.checks_memory && is_certain(receive) && receive->signature && (receive->stack || receive->operation)) {
        enum likeness likeness = digest_fits(&message->note.digest, receive->signature, receive->room);
        if (likeness != LIKENESS_SAME && !receive->stack)
            receive->stack = call_stack_capture(thread_current(), 0, 0);
        if (likeness != LIKENESS_SAME)
            report_mismatch(receive, message, likeness, NULL);
    }
    if (is_certain(receive) && piece)
        payload_apply(&message->note.head, piece, 0);
    else
        payload_return(&message->note.head);
    if (is_certain(receive) && receive->is_matched && message->note.request_number)
        replies_request_arrived(message->note.head.source, message->note.request_number);
    message_free(receive->message);
    receive->message = NULL;
}

static void free_if_done(struct receive *receive)
{
    if (receive->operation || receive->is_probed || receive->is_in_pairing)
        return;
    if (receive->message)
        use_note(receive, NULL);
    signature_release(receive->signature);
    if (spare_receive)
        free(receive);
    else
        spare_receive = receive;
}

static void leave_pairing(struct posted_receive *posted)
{
    struct receive *receive = (struct receive *)posted;
    receive->is_in_pairing = false;
    free_if_done(receive);
}

static void on_paired(struct posted_receive *posted, struct queued_note *queued)
{
    ((struct receive *)posted)->message = (struct message *)queued;
    leave_pairing(posted);
}

static void withdraw(struct receive *receive)
{
    if (receive->is_in_pairing)
        pairing_withdraw(&pairing, &receive->posted);
    receive->is_in_pairing = false;
}

void receives_detach(struct operation *operation)
{
    struct receive *receive = operation->posted_receive;
    if (!receive)
        return;
    // It will take some message unseen, and then no later receive knows which is its own.
    if (receive->is_in_pairing && !receive->posted.is_resolved)
        distrust(receive->posted.envelope.comm, TRAFFIC_MESSAGES);
    if (!receive->stack)
        receive->stack = operation->posted_at;
    operation->posted_receive = NULL;
    receive->operation = NULL;
    free_if_done(receive);
}

// ---- Posting

static void attach(struct receive *receive, struct operation *operation)
{
    receives_detach(operation);
    operation->posted_receive = receive;
    receive->operation = operation;
    receive->function = operation->function->name;
    receive->signature = signature_retain(operation->receive.signature);
    receive->room = operation->bytes_received;
}

static void lose_order(struct receive *receive)
{
    receive->is_out_of_order = true;
    if (!receive->is_matched)
        pairing_unresolve(&pairing, &receive->posted);
}

static void check_race(struct receive *receive, const struct operation *operation)
{
    struct receive *other = operation ? operation->posted_receive : NULL;
    if (!other || !other->is_in_pairing || other->is_matched)
        return;
    struct envelope own = receive->posted.envelope, theirs = other->posted.envelope;
    if (own.comm == theirs.comm && (own.peer == ANY_RANK || theirs.peer == ANY_RANK || own.peer == theirs.peer) &&
        (own.tag == ANY_TAG || theirs.tag == ANY_TAG || own.tag == theirs.tag)) {
        lose_order(receive);
        lose_order(other);
    }
}

static void check_races(struct receive *receive, const struct mpi_frame *own)
{
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        const struct mpi_frame *frame = thread->frame;
        if (!frame || frame == own || frame->has_returned)
            continue;
        check_race(receive, frame->operation);
        for (size_t i = 0; frame->function->action == ACTION_START && i < frame->handles.count; i++)
            check_race(receive, requests_operation(frame, i));
    }
}

void receives_post(struct operation *operation, const struct mpi_frame *frame)
{
    const struct leg *leg = &operation->receive;
    if (!leg->exists || operation->is_partitioned)
        return;
    // A ready send that has come before this receive must be seen to have.
    if (mpi.checks_memory)
        exchange_read();
    if (!is_trusted(operation->comm->id, TRAFFIC_MESSAGES) ||
        !channel_has(leg->peer == ANY_RANK ? mpi.world.rank : leg->peer))
        return;
    struct receive *receive = spare_receive ? spare_receive : xmalloc(sizeof *receive);
    spare_receive = NULL;
    *receive = (struct receive){.posted.envelope = {operation->comm->id, leg->peer, leg->tag},
                                .arrived = ARRIVED_UNKNOWN,
                                .is_in_pairing = true};
    attach(receive, operation);
    pairing_post(&pairing, &receive->posted);
    if (mpi.world.has_concurrent_calls)
        check_races(receive, frame);
}

void receives_cancel(struct operation *operation)
{
    struct receive *receive = operation->posted_receive;
    if (receive && receive->is_in_pairing && !receive->is_matched)
        pairing_unresolve(&pairing, &receive->posted);
}

// ---- Matching

static void match(struct receive *receive, const struct comm *comm, const struct arrival *arrival)
{
    receive->arrived = arrival->bytes;
    if (!receive->is_in_pairing || receive->is_matched) {
        receive->is_matched = true;
        return;
    }
    struct envelope envelope = receive->posted.envelope;
    int source = envelope.peer == ANY_RANK ? comm_world_rank(comm, arrival->source) : envelope.peer;
    int tag = envelope.tag == ANY_TAG ? arrival->tag : envelope.tag;
    receive->is_matched = true;
    if (!arrival->is_cancelled && (source < 0 || tag < 0))
        distrust(envelope.comm, TRAFFIC_MESSAGES);
    else if (arrival->is_cancelled || !channel_has(source))
        withdraw(receive);
    else
        pairing_match(&pairing, &receive->posted, source, tag);
}

void receives_finish(struct operation *operation, const struct arrival *arrival)
{
    struct receive *receive = operation->posted_receive;
    receive->stack = operation->posted_at;
    match(receive, operation->comm, arrival);
}

void receives_probed(struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    struct receive *receive = operation->posted_receive;
    int64_t has_matched = true, handle;
    call_read(frame->call, ARG_FLAG, 0, &has_matched);
    if (receive && has_matched && call_read(frame->call, ARG_NEWMESSAGE, 0, &handle)) {
        match(receive, operation->comm, &frame->call->arrival);
        receive->is_probed = true;
        map_put(&probed, handle, (uint64_t)receive);
    } else if (receive) {
        withdraw(receive);
    }
    receives_detach(operation);
}

void receives_take_probed(struct mpi_frame *frame)
{
    int64_t handle;
    struct receive *receive = call_read(frame->call, ARG_MESSAGE, 0, &handle) ? map_get_pointer(&probed, handle) : NULL;
    if (!receive)
        return;
    map_remove(&probed, handle);
    receive->is_probed = false;
    attach(receive, frame->operation);
}

static bool is_too_long_for(struct queued_note *queued, void *context)
{
    const struct receive *receive = context;
    return envelope_accepts(receive->posted.envelope, queued->envelope) &&
           ((const struct message *)queued)->note.digest.bytes > receive->room;
}

// The message that the receive has truncated, as far as the notes tell.
static const struct message *truncated_message(struct receive *receive)
{
    if (receive->message)
        return is_too_long_for(&receive->message->queued, receive) ? receive->message : NULL;
    return (const struct message *)pairing_find_note(&pairing, is_too_long_for, receive);
}

// A call with a bad argument has taken no message, and one that has truncated its message has taken that.
void receives_call_failed(struct operation *operation)
{
    struct receive *receive = operation->posted_receive;
    if (receive && receive->is_in_pairing && !receive->is_matched) {
        if (!leg_is_plausible(&operation->receive))
            withdraw(receive);
        else if (!receive->posted.is_resolved || !truncated_message(receive))
            distrust(receive->posted.envelope.comm, TRAFFIC_MESSAGES);
    }
    // An error that a call returns is no finding.
    if (receive) {
        signature_release(receive->signature);
        receive->signature = NULL;
    }
    receives_detach(operation);
}

bool receives_report_truncation(const struct operation *operation, stack_id stack, const char *outcome)
{
    struct receive *receive = operation->posted_receive;
    const struct message *message =
        receive && receive->signature && mpi.checks_memory ? truncated_message(receive) : NULL;
    if (message) {
        receive->stack = stack;
        report_mismatch(receive, message, LIKENESS_NONE, outcome);
    }
    return message != NULL;
}

// ---- Waiting for the note

static bool is_in_a_call(const struct operation *operation, const struct mpi_frame *own)
{
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        for (const struct mpi_frame *frame = thread->frame; frame; frame = frame->outer) {
            if (frame->operation == operation)
                return true;
            for (size_t i = 0; frame != own && i < frame->handles.count; i++)
                if (frame->handles.items[i] == operation->request)
                    return true;
        }
    }
    return false;
}

// The earlier receive has its message already, or this one could not have got a later one. So its status will come.
static bool await_status(struct receive *earlier, struct mpi_frame *frame, bool is_needed)
{
    struct operation *operation = earlier->operation;
    if (!operation || (!is_needed && earlier->asked_by == frame->clock))
        return false;
    if (is_in_a_call(operation, frame))
        return is_needed && exchange_wait(frame, SIDE_PROGRESS);
    if (!exchange_wait(frame, SIDE_GET_STATUS))
        return false;
    earlier->asked_by = frame->clock;
    frame->call->side_call.request = operation->request;
    frame->asked_about = operation;
    operation->references++;
    statuses_being_asked++;
    return true;
}

void receives_status_known(struct mpi_frame *frame)
{
    struct operation *operation = frame->asked_about;
    const struct side_call *side = &frame->call->side_call;
    if (!operation)
        return;
    // MPICH leaves the status of MPI_Isendrecv empty.
    if (side->is_finished && operation->posted_receive)
        match(operation->posted_receive, operation->comm,
              operation->is_sized_by_status ? &side->arrival : &(struct arrival){ARRIVED_UNKNOWN, -1, -1, false});
    frame->asked_about = NULL;
    statuses_being_asked--;
    operation_release(operation);
}

bool receives_hold_up(const struct mpi_frame *frame)
{
    return statuses_being_asked && frame->handles.count;
}

static bool await_note(struct receive *receive, struct mpi_frame *frame)
{
    struct holdup holdup = pairing_advance(&pairing, receive->posted.envelope);
    if (!receive->is_in_pairing || receive->is_out_of_order)
        return false;
    bool is_on_its_way = !holdup.has_notes && !channel_is_near(receive->posted.envelope.peer);
    if (is_on_its_way)
        return exchange_wait(frame, SIDE_PROGRESS);
    if (holdup.unresolved)
        return await_status((struct receive *)holdup.unresolved, frame, holdup.has_undefined);
    // A near sender's note is always ahead of its message, so this one was sent in a way that the wrappers miss.
    distrust(receive->posted.envelope.comm, TRAFFIC_MESSAGES);
    return false;
}

bool receives_settle(struct operation *operation, struct mpi_frame *frame)
{
    struct receive *receive = operation->posted_receive;
    if (receive->is_in_pairing && await_note(receive, frame))
        return false;
    replies_judge(operation, is_certain(receive) ? receive->message->answered_request : 0);
    const struct piece *piece = operation->pieces.count ? &operation->pieces.items[operation->pieces.count - 1] : NULL;
    bool is_out_of_step = receive->message && !is_certain(receive) && !receive->is_out_of_order &&
                          !receive->message->queued.is_out_of_order;
    const struct message_note *note = receive->message ? &receive->message->note : NULL;
    if (note)
        clock_receive(frame, (struct moment){note->clock, note->head.source}, note->digest.bytes, note->tag);
    if (receive->message)
        use_note(receive, piece && piece->is_received && !piece->is_wild ? piece : NULL);
    else if (!receive->stack)
        receive->stack = frame_stack(frame);
    if (is_out_of_step)
        distrust(receive->posted.envelope.comm, TRAFFIC_MESSAGES);
    receives_detach(operation);
    return true;
}

// ---- Notes

void receives_read(const struct note *note)
{
    if (!is_trusted(note->key, TRAFFIC_MESSAGES)) {
        payload_return(note);
        return;
    }
    struct message *message = message_copy(note);
    message->queued = (struct queued_note){.envelope = {note->key, note->source, message->note.tag},
                                           .has_undefined = note_has_payload(note),
                                           .is_out_of_order = message->note.is_out_of_order};
    message->answered_request = replies_heard_from(note->source);
    pairing_add_note(&pairing, &message->queued);
    if (message->note.is_ready && pairing_lacks_receive(&pairing, message->queued.envelope)) {
        struct message_note early = message->note;
        early.head.type = NOTE_MESSAGE_EARLY;
        CHANNEL_POST(note->source, &early);
    }
}

static void drop_note(struct queued_note *queued, bool may_be_taken)
{
    (void)may_be_taken;
    payload_return(&((struct message *)queued)->note.head);
    free(queued);
}

void receives_give_up(uint64_t comm_id)
{
    pairing_clear(&pairing, comm_id, false, leave_pairing, drop_note);
}

static void return_note(struct queued_note *queued, bool may_be_taken)
{
    struct message_note *note = &((struct message *)queued)->note;
    if (!may_be_taken && mpi.checks_memory) {
        note->head.type = NOTE_MESSAGE_RETURNED;
        CHANNEL_POST(queued->envelope.peer, note);
    }
    free(queued);
}

void receives_close(void)
{
    pairing_clear(&pairing, 0, true, leave_pairing, return_note);
    // MPI_Mprobe has taken these messages, and no MPI_Mrecv has followed.
    for (size_t i = 0; i < probed.capacity; i++) {
        struct receive *receive = (struct receive *)probed.entries[i].value;
        if (receive && is_certain(receive) && is_trusted(receive->posted.envelope.comm, TRAFFIC_MESSAGES)) {
            return_note(&receive->message->queued, false);
            receive->message = NULL;
        }
    }
}
