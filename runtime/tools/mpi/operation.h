// One transfer of data, from the call that starts it to the one that finishes it, which may be the same.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/handles.h"
#include "runtime/tools/mpi/misuse/scope.h"

// In a collective, a piece is for one rank, or the same for all its peers, or has an equal share for each.
enum { ALL_PEERS = -1, EACH_PEER = -2 };

// Elements of one datatype at one address, going one way.
struct piece {
    uint64_t address, count;
    struct layout *layout;
    int peer;
    bool is_received;
    bool is_wild;     // it reaches memory that is not addressable, so its count is not to be trusted
    bool was_defined; // wholly, when it was last checked
    bool is_marked;   // as pending, in shadow memory
    bool has_arrived; // a partition, as MPI_Parrived has said
};

// One direction of a point-to-point message.
struct leg {
    bool exists;
    int peer; // a world rank, ANY_RANK or NO_RANK
    int tag;
    struct signature *signature; // NULL if the count or the type is no good
};

// Whether the library may accept it.
static inline bool leg_is_plausible(const struct leg *leg)
{
    return leg->signature && leg->tag >= ANY_TAG && (!mpi.world.greatest_tag || leg->tag <= mpi.world.greatest_tag);
}

enum fault {
    FAULT_OVERRUN,
    FAULT_OVERLAP,
    FAULT_OVERLAP_OF_REPLY,
    FAULT_UNDEFINED,
    FAULT_UNDEFINED_BYTES,
    FAULT_COUNT
};

// What is wrong with a buffer, kept until it is known whether and how to report that.
struct buffer_fault {
    stack_id stack;     // 0 if there is none
    stack_id posted_at; // of the operation that has the byte pending, or 0
    origin_id origin;
    uint8_t kind; // enum fault
    bool is_received, leaves_rank;
    const char *function;
    uint64_t address; // 0 if it is not to be described
    uint64_t element, count;
    int64_t offset;
    struct basic_value field; // of a derived type
};

enum clock_way { CLOCKS_NONE, CLOCKS_DIRECT, CLOCKS_IN_CELL, CLOCKS_IN_SUM, CLOCKS_DISSEMINATED };

struct operation {
    uint64_t references;
    const struct mpi_function *function;
    VECTOR(struct piece) pieces;
    struct extent span;     // around the pieces
    struct piece own_block; // see own_block.c; its layout is NULL if there is none
    byte_list own_state;
    uint64_t bytes_sent, bytes_received;
    struct comm *comm; // or NULL
    struct leg send, receive;
    int target; // the rank that a one-sided call is aimed at, or a collective's root

    bool is_collective, is_persistent;
    bool is_partitioned;     // a piece for each partition
    bool is_in_place;        // so what it sends may overlap what it receives
    bool is_sized_by_status; // it may receive less than it has room for
    bool has_null_peer;
    bool runs_user_op, reduces_whole_elements;

    // For the channel between ranks.
    struct buffer_fault held_undefined; // of its last start, whose undefined bits go with the data
    uint64_t start_count;
    int64_t request; // its handle, if it has one
    struct receive *posted_receive;
    struct held_overlap *held_overlaps; // see exchange/replies.h
    uint32_t request_number;            // likewise
    bool has_sent_note;
    bool can_tell_target; // of a one-sided call: which of the bits that it writes are undefined
    bool needs_flush;     // before it can, or can learn which of those that it reads are
    struct note *fetched; // the latter, until it has finished

    // For a collective: see exchange/far_sum.h and waits/collective_clocks.h.
    struct contribution sum;
    bool has_sum, has_settled_clocks;
    enum clock_way clock_way;
    struct moment entered;
    rank_list clock_targets;
    int clock_source_count, clock_round;

    // For the search for deadlock.
    uint64_t sequence;           // of a collective, on its communicator
    struct collective_form form; // of a collective
    uint64_t sends_before;       // those in its slot of the ledger that the library is sure to have got earlier
    uint64_t queue_position;     // of a receive, as of the last statement
    uint32_t poster;             // the number of the thread that started it
    bool takes_a_message;        // which the ledger has not counted yet
    bool is_cancelled;
    bool was_peeked; // it has finished, but a wait has yet to say so

    bool is_active;
    bool shares_bytes;        // with another pending operation
    struct local_scope scope; // of its buffer
    stack_id posted_at;
    struct record_mpi_call *traffic;
    struct operation *newer, *older; // among the active ones
};

// The active operations that outlive their calls, newest first.
extern struct operation *active_operations;

// The frame's operation, made on first use.
struct operation *frame_operation(struct mpi_frame *frame);
void operation_release(struct operation *operation);

// Adds nothing for a count below 1 or an unknown type, which are the library's to refuse.
void operation_add(struct operation *operation, bool is_received, uint64_t address, int64_t count,
                   struct layout *layout);
// The call's send or receive buffer, with its count and type. Returns the type's layout, or NULL if that is unknown.
struct layout *operation_add_buffer(struct operation *operation, const struct mpi_call *call, bool is_received);

// Before the call that starts it.
void operation_check(struct operation *operation, struct thread *thread);
// After that call has succeeded: counts what it sends.
void operation_count_start(struct operation *operation, const struct mpi_frame *frame);
// Likewise, and its buffers are pending from now on.
void operation_start(struct operation *operation, const struct mpi_frame *frame);
// `arrived` may be ARRIVED_UNKNOWN, for all that there is room for.
void operation_deliver(struct operation *operation, int64_t arrived);
// Likewise, if it is active, and its buffers are the program's again.
void operation_finish(struct operation *operation, int64_t arrived);
// Finishes and releases an operation whose end will not be seen.
void operation_abandon(struct operation *operation);

// Fills in the frame's operation from the arguments.
void message_prepare(struct mpi_frame *frame);

// Reads an element of an array argument, which may be a bad pointer.
bool call_read(const struct mpi_call *call, enum mpi_role role, uint64_t index, int64_t *value);
