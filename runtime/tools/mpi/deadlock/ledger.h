// One rank's counts of the messages that it has sent and received, and of the collectives that it has entered. The
// difference between a sender's count and a receiver's is what has not arrived yet. It depends on nothing else, and
// takes no lock.
//
// The memory is bounded whatever tags and communicators a program uses: a peer has a fixed number of slots, which
// envelopes share. A slot holds a count and a sum of the envelopes' hashes. If 3 messages are outstanding in a slot,
// and the sums differ by 3 times the hash of one envelope, then all 3 have that envelope. Otherwise at most 2 have.
#pragma once

#include "common/containers/map.h"

enum { ANY_RANK = -2, NO_RANK = -1, ANY_TAG = -1 };
enum { TAG_SLOTS = 509, COMM_SLOTS = 61, REMEMBERED_FORMS = 8, REMEMBERED_COMMS = 64, RECENT_ENVELOPES = 32 };

// What MPI matches messages by. The peer is a world rank.
struct envelope {
    uint64_t comm;
    int32_t peer, tag;
};

struct message_count {
    int32_t peer;
    uint16_t slot, is_sent;
    uint64_t count, hash_sum;
};

// Where the messages of one envelope are counted: under their tag, and under ANY_TAG.
struct recent_envelope {
    struct envelope envelope;
    uint64_t hashes[2];
    uint32_t indices[2]; // in the ledger's counts
    bool is_set;
};

// What all ranks of a collective must agree on.
struct collective_form {
    uint32_t function;   // a hash of its name
    int32_t root;        // a world rank, or NO_RANK
    int64_t block_bytes; // negative if they may differ, or are not known
};

// How far a rank has come on the communicators with one identity.
struct comm_progress {
    uint64_t identity;
    uint64_t entered;  // the highest sequence number of a collective; the first is 1
    uint64_t has_twin; // several communicators may have had the identity, so `entered` is only an upper bound
    struct collective_form forms[REMEMBERED_FORMS]; // of the last collectives, by sequence number
};

struct comm_account {
    struct comm_progress progress;
    uint64_t references;
    bool may_repeat; // another communicator may get the same identity
};

// Empty when zeroed.
struct ledger {
    VECTOR(struct message_count) counts;
    struct map count_numbers;                           // 1 more than the index in `counts`
    struct recent_envelope recent[2][RECENT_ENVELOPES]; // a cache of those, for receives and for sends
    struct map accounts;                                // by identity
    // A peer may still wait in a collective on a communicator that this rank has freed.
    struct comm_account *closed[REMEMBERED_COMMS];
    uint64_t closed_count;
    uint64_t forgotten_bound; // above `entered` of every dropped account whose identity may repeat
    // Messages that may have been received with no count, or counted and never sent.
    uint64_t doubtful_messages;
};

// A hash of two numbers that is fit to be summed, which hash_bytes() is not.
static inline uint64_t ledger_hash(uint64_t first, uint64_t second)
{
    uint64_t mixed = first + (second + 1) * GOLDEN_MULTIPLIER;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

// Each message is counted twice: under its tag, and under ANY_TAG.
static inline uint16_t envelope_slot(struct envelope envelope)
{
    return envelope.tag == ANY_TAG ? TAG_SLOTS + envelope.comm % COMM_SLOTS
                                   : (envelope.comm + (uint32_t)envelope.tag) % TAG_SLOTS;
}

static inline uint64_t envelope_hash(struct envelope envelope)
{
    return ledger_hash(envelope.comm, (uint32_t)envelope.tag);
}

// The envelope has no wildcard. A send is counted before it can leave, and a receive only once it has its message.
void ledger_count_send(struct ledger *ledger, struct envelope envelope);
void ledger_count_receive(struct ledger *ledger, struct envelope envelope);
// The sends so far in the envelope's slot.
uint64_t ledger_sent(struct ledger *ledger, struct envelope envelope);

// For each new communicator. The account is valid until it is closed.
struct comm_account *ledger_open(struct ledger *ledger, uint64_t identity, bool may_repeat);
void ledger_close(struct ledger *ledger, struct comm_account *account);
void ledger_enter_collective(struct comm_account *account, uint64_t sequence, struct collective_form form);

// Frees everything, open accounts included.
void ledger_clear(struct ledger *ledger);
