// The sender's side of point-to-point messages.
#include "runtime/tools/mpi/exchange/sends.h"

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/deadlock/counting.h"
#include "runtime/tools/mpi/exchange/payload.h"
#include "runtime/tools/mpi/exchange/replies.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/waits/clock.h"

static bool expects_note(const struct operation *operation)
{
    return operation->send.exists && !operation->is_partitioned && operation->comm->id &&
           channel_has(operation->send.peer);
}

// A call that is sure to be refused sends nothing, and so needs no note and spoils nothing.
bool sends_have_note(const struct operation *operation)
{
    return expects_note(operation) && leg_is_plausible(&operation->send) && operation->send.tag != ANY_TAG &&
           is_trusted(operation->comm->id, TRAFFIC_MESSAGES);
}

void sends_post(struct operation *operation, const struct mpi_frame *frame)
{
    operation->has_sent_note = sends_have_note(operation);
    if (!operation->has_sent_note) {
        if (expects_note(operation) && !is_trusted(operation->comm->id, TRAFFIC_MESSAGES))
            sends_cancel(operation);
        return;
    }
    int peer = operation->send.peer;
    stack_id site = mpi.checks_memory ? site_announce(peer, frame_stack(frame), operation->function->name) : 0;
    struct message_note note = {
        .head = {.type = NOTE_MESSAGE, .site = site, .key = operation->comm->id},
        .tag = operation->send.tag,
        .is_out_of_order = mpi.world.has_concurrent_calls && counting_overlapping_sends(operation, frame),
        .is_ready = mpi.checks_memory && operation->function->traits & TRAIT_READY,
        .request_number = operation->request_number,
        .clock = clock_now(),
        .digest = signature_digest(operation->send.signature, operation->bytes_sent),
    };
    replies_tell(peer);
    if (!operation->held_undefined.stack) {
        CHANNEL_POST(peer, &note);
        return;
    }
    payload_capture(operation, operation->pieces.items, 1, 0);
    payload_post(peer, &note.head, sizeof note);
}

void sends_call_ended(const struct operation *operation, bool has_succeeded)
{
    if (has_succeeded != operation->has_sent_note)
        sends_cancel(operation);
}

// A rank that distrusts a communicator sends no notes on it, so its peers come to distrust it too.
void sends_cancel(const struct operation *operation)
{
    if (!expects_note(operation) || map_get(&operation->comm->told_distrust, operation->send.peer))
        return;
    map_put(&operation->comm->told_distrust, operation->send.peer, true);
    distrust_at(operation->send.peer, operation->comm->id, TRAFFIC_MESSAGES);
}

void sends_read_returned(const struct note *note)
{
    const struct message_note *message = (const struct message_note *)note;
    bool is_early = note->type == NOTE_MESSAGE_EARLY;
    misuse_report_text(
        NULL, (struct finding){.kind = FINDING_MPI_UNMATCHED_MESSAGE, .stack = note->site, .access_size = is_early},
        xasprintf("The message of %s %s\nIt holds %s with tag %d, and rank %d %s", site_own_function(note->site),
                  is_early ? "was sent before its receive was posted" : "was never received",
                  digest_text(&message->digest).text, message->tag, shown_rank(note->source),
                  is_early ? "was not ready for it" : "reached MPI_Finalize without it"));
}
