// The note that goes beside each point-to-point message, and the findings for a message that nobody receives.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/operation.h"

enum { LAST_REQUEST_NUMBER = (1 << 30) - 1 };

// The key is the communicator's id, and the payload has the undefined bits.
struct message_note {
    struct note head;
    int32_t tag;
    uint32_t is_out_of_order : 1; // another thread was sending with the same envelope
    uint32_t is_ready : 1;        // its receive must have been posted
    uint32_t request_number : 30; // see replies.h; 0 for most
    uint64_t clock;
    struct digest digest;
};

// Whether a send's peer will get its note.
bool sends_have_note(const struct operation *operation);
// Before the call that starts the send, which must be ahead of its message.
void sends_post(struct operation *operation, const struct mpi_frame *frame);
// After that call.
void sends_call_ended(const struct operation *operation, bool has_succeeded);
// Nobody will know whether the peer gets this message.
void sends_cancel(const struct operation *operation);

// For NOTE_MESSAGE_RETURNED and NOTE_MESSAGE_EARLY, which are message_notes that have come back.
void sends_read_returned(const struct note *note);
