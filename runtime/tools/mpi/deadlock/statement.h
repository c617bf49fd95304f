// What a waiting rank tells the others: its calls, what they wait for, and its ledger. It depends on nothing else in
// the runtime.
#pragma once

#include "runtime/tools/mpi/deadlock/ledger.h"

// Why a rank might move even if nothing that it waits for can finish.
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_HANDLER, // or an MPI callback
    OBSTACLE_THREAD,
    OBSTACLE_PROGRESS, // a part of its call has finished within the timeout
    OBSTACLE_DEBUGGER,
    OBSTACLE_OUTSIDE_PEERS,
    OBSTACLE_LOST_COUNT,
    OBSTACLE_COUNT,
};

enum wait_kind {
    WAIT_UNKNOWN, // such as file access or a lock: it may finish at any time
    WAIT_SEND,
    WAIT_SYNCHRONOUS_SEND, // or one that the library is known not to have buffered
    WAIT_RECEIVE,          // or a probe
    WAIT_EPOCH,            // for a peer's MPI_Win_post or MPI_Win_complete, which are counted as messages
    WAIT_COLLECTIVE,
    WAIT_KIND_COUNT,
};

enum { FUNCTION_NAME_SIZE = 40, PLACE_SIZE = 160 };

struct waiting_call {
    char function[FUNCTION_NAME_SIZE];
    char place[PLACE_SIZE]; // in the program's code; may be empty
};

// A call returns once all the waits of any one of its groups have finished. MPI_Waitall has one group, and MPI_Waitany
// has one for each request.
struct wait {
    uint32_t call; // an index into `calls`
    uint16_t kind, starts_group;
    struct envelope envelope; // only `comm` for a collective, and only `peer` for an unknown wait
    // A receive needs that many messages, because earlier ones with its envelope come first. For a send, it is at least
    // the number with its envelope from that one on. For a collective, it is the sequence number.
    uint64_t position;
    struct collective_form form;
    uint32_t first_range, range_count; // the ranks that a collective needs, or one that a wildcard could match
    uint64_t comm_size;
    char function[FUNCTION_NAME_SIZE]; // that started it
};

struct rank_range {
    int32_t first, count;
};

struct statement {
    struct statement_head {
        int32_t rank, world_size;
        uint64_t obstacle;
        uint64_t activity; // changes whenever the rank moves
        uint64_t question; // the number of the question that it answers, or 0
        uint64_t doubtful_messages;
    } head;
    VECTOR(struct waiting_call) calls;
    VECTOR(struct wait) waits;
    VECTOR(struct rank_range) ranges;
    VECTOR(struct envelope) receives; // all that are posted and have not been counted, awaited or not
    VECTOR(struct message_count) counts;
    VECTOR(struct comm_progress) comms;
    struct map queue_lengths; // only while it is being made
};

// ---- Making one, from a zeroed struct

// Returns the receive's position. Receives with the same `queue`, unless that is 0, must be on one communicator, and be
// added in the order in which the library got them.
uint64_t statement_add_receive(struct statement *statement, struct envelope envelope, uint64_t queue);
// The waits that follow belong to this call.
void statement_add_call(struct statement *statement, const char *function);
// Fills in the wait's call, function and ranges.
void statement_add_wait(struct statement *statement, struct wait wait, const char *function);
// Adds a world rank to the ranges of the last wait.
void statement_add_member(struct statement *statement, int rank);
void statement_add_ledger(struct statement *statement, const struct ledger *ledger);
// Frees its contents, and leaves it zeroed.
void statement_clear(struct statement *statement);

// ---- As a file

// The caller frees the bytes.
char *statement_encode(const struct statement *statement, size_t *size);
// Returns false, and leaves the statement zeroed, unless the bytes are whole and every index and rank is in range.
bool statement_decode(struct statement *statement, const char *bytes, size_t size);
// The part of that which checks the indexes and ranks.
bool statement_is_well_formed(const struct statement *statement);
