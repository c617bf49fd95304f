// Works out which note belongs to which receive. It depends on nothing of MPI's, and takes no lock.
//
// MPI gives the messages of one envelope to receives in the order in which those were posted, whatever the order in
// which they finish. So each envelope has a queue of notes and a queue of receives, whose heads belong together. A
// receive with a wildcard joins a queue only when its status has told which. Until then it is *unresolved*, and holds
// up the later receives that it could have taken a message from:
//
//     MPI_Irecv(a, ANY_SOURCE); MPI_Irecv(b, rank 1); MPI_Wait(b);
//
// Now b has the first message from rank 1 if a has one from another rank, and the second otherwise.
#pragma once

#include "runtime/tools/mpi/deadlock/ledger.h"

// Its user embeds each of these two, and owns its memory.
struct queued_note {
    struct queued_note *next;
    struct envelope envelope;
    bool has_undefined;
    bool is_out_of_order; // its message may have changed places with a neighbour's
};

struct posted_receive {
    struct posted_receive *older, *newer;
    uint64_t number; // in the order of posting
    struct envelope envelope;
    bool is_resolved;
};

// Empty when zeroed, but for `paired`.
struct pairing {
    // Both have left the pairing. It may free them, but not call any of these functions.
    void (*paired)(struct posted_receive *receive, struct queued_note *note);
    struct map queues;          // by envelope
    struct map unresolved;      // by communicator
    struct queue *recent_queue; // the one that advanced last, which alone stays in `queues` when it is empty
    struct queue *spare_queue;
    uint64_t posted_count;
};

static inline bool envelope_accepts(struct envelope wanted, struct envelope message)
{
    return wanted.comm == message.comm && (wanted.peer == ANY_RANK || wanted.peer == message.peer) &&
           (wanted.tag == ANY_TAG || wanted.tag == message.tag);
}

// With `is_out_of_order` set, the notes that are in its queue become so too.
void pairing_add_note(struct pairing *pairing, struct queued_note *note);

// Whether some note with that envelope is sure to have no receive posted for it.
bool pairing_lacks_receive(const struct pairing *pairing, struct envelope envelope);

// The receive has its envelope.
void pairing_post(struct pairing *pairing, struct posted_receive *receive);
// For a receive that may take no message after all, or not in its turn.
void pairing_unresolve(struct pairing *pairing, struct posted_receive *receive);
// It has taken a message, from that source and with that tag.
void pairing_match(struct pairing *pairing, struct posted_receive *receive, int source, int tag);
// It has taken none.
void pairing_withdraw(struct pairing *pairing, struct posted_receive *receive);

// What keeps a matched receive from its note.
struct holdup {
    struct posted_receive *unresolved; // or NULL
    bool has_notes, has_undefined;     // any in its queue
};

// Pairs all that can be paired in the envelope's queue.
struct holdup pairing_advance(struct pairing *pairing, struct envelope envelope);

// Any note that is not paired yet and that `fits`, or NULL.
struct queued_note *pairing_find_note(const struct pairing *pairing, bool (*fits)(struct queued_note *, void *),
                                      void *context);

// Takes all that belongs to a communicator out of the pairing, or with 0 everything. With `assumes_matches` it first
// pairs as if every resolved receive had been matched. The rest goes to the two functions, a note with whether an
// unresolved receive may have taken its message.
void pairing_clear(struct pairing *pairing, uint64_t comm, bool assumes_matches,
                   void (*left_receive)(struct posted_receive *),
                   void (*left_note)(struct queued_note *, bool may_be_taken));
