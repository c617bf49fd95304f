// Decides from what every rank is waiting for whether the job can go on. It depends on nothing else.
#pragma once

#include "common/base.h"

enum wait_kind {
    WAIT_SEND,
    WAIT_RECEIVE,
    WAIT_COLLECTIVE,
    WAIT_OTHER,   // for a peer in some other way, such as a lock
    WAIT_MEMBERS, // no wait: `tag` world ranks from `peer` on are peers in the communicator of the entry before
};

enum wait_urgency {
    WAIT_POSTED,  // unfinished as far as is known, but no call waits for it
    WAIT_AWAITED, // a call waits for it among others, so it may have finished
    WAIT_BLOCKING,
};

enum { WAIT_ANY = -1, SLOWEST_BYTES_PER_MS = 1000 };

// These go through files from rank to rank.
struct wait {
    uint8_t kind, urgency;
    int32_t peer, tag; // a world rank and a tag, or WAIT_ANY; a collective's tag is its root's world rank
    uint32_t comm_size;
    uint64_t comm_identity, bytes;
    char function[40];     // that posted it
    uint64_t agreed_bytes; // the size that all ranks of a collective must give, if there is one
};

struct blocked_rank {
    char call[40];
    uint64_t blocked_ms;
    uint64_t unseen_ms; // for which a transfer that is not among its waits may still go on
    const struct wait *waits;
    uint64_t wait_count;
};

// All `count` ranks are blocked. True if nothing that they wait for can finish, and they have been blocked for
// `timeout_ms` more than any transfer that may be under way could take.
bool wait_graph_is_stuck(const struct blocked_rank *ranks, int count, uint64_t timeout_ms);

// Such as "MPI_Recv from rank 1, tag 0". The caller frees these.
char *wait_graph_describe_rank(const struct blocked_rank *rank);
// A line for each rank of one cycle of waits.
char *wait_graph_describe_cycle(const struct blocked_rank *ranks, int count);
