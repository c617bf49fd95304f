// What the files of the MPI layer share. Unless a header says otherwise, its functions run in hook context with
// `mpi.lock` held.
#pragma once

#include "common/clock.h"
#include "common/formats/requests.h"
#include "runtime/core/call_stack.h"
#include "runtime/core/lock.h"
#include "runtime/tools/mpi/deadlock/ledger.h"
#include "runtime/tools/mpi/misuse/entry.h"

struct mpi_state {
    struct lock lock; // recursive, because reporting a finding may ask who posted a buffer
    struct mpi_constants constants;
    struct world_facts world; // its size is 0 before MPI starts
    int openings;             // MPI_Init and sessions, less those that are finalised
    bool has_finalised;       // that number has been back at 0
    bool checks_memory;
    bool needs_origins;          // bits from another rank have arrived: see memcheck_follow_origins()
    bool has_outside_peers;      // it has spawned, been spawned or connected
    _Atomic bool has_lost_count; // the ledger may lack something, so it proves nothing
    struct ledger ledger;
    uint64_t clock; // moves on whenever a thread enters or leaves MPI, a polled send ends, or a handle is made
    struct mpi_thread *threads;
};

extern struct mpi_state mpi;

// A rank's instruction clock: see waits/clock.h. It is nothing when zeroed.
struct moment {
    uint64_t clock;
    int64_t rank; // in the world
};

// Of two at the same time it is the lower rank's, so that the order in which they come does not matter.
static inline struct moment moment_later(struct moment a, struct moment b)
{
    return a.clock > b.clock || (a.clock == b.clock && a.rank < b.rank) ? a : b;
}

// An MPI call in progress. Calls nest only through callbacks.
struct mpi_frame {
    struct mpi_call *call; // in the guest, and stale after a longjmp out of a callback
    const struct mpi_function *function;
    struct thread *thread;
    uint64_t clock, start_ns;
    stack_id stack;                  // 0 unless it was captured ahead
    struct record_mpi_call *traffic; // NULL for a helper call that a language binding made
    struct operation *operation;     // NULL if it neither moves data nor waits for a peer
    VECTOR(int64_t) handles;         // of the requests that it was given, or the one that it frees
    int64_t claimed_request;         // the handle that it is about to register, or 0
    int64_t position;                // in the packed buffer, before the call
    uint64_t scratch, scratch_size;  // guest memory that holds replaced arguments
    struct misuse *held;             // to be reported unless the call returns an error, or NULL
    int raised_code;                 // of an error that the library is handling, or 0
    bool has_bad_argument;           // which a finding has named already
    bool has_lifted_marks;
    bool has_completed_request;
    bool polls_sends;               // see runtime_sends_to_poll()
    int64_t polled_send;            // if it does: an index into `handles`, or NO_POLLED_SEND
    _Atomic unsigned interruptions; // callbacks and signal handlers that are running in it
    struct mpi_frame *outer;

    // For exchange/exchange.h.
    bool has_returned; // from the real call
    bool overlaps_making_a_comm, must_start_sum, has_flushed;
    VECTOR(struct operation *) unsettled; // those that the call has finished
    size_t settled_count;
    struct operation *asked_about; // by the side call that is being made, or NULL
    uint64_t waiting_since_ms;     // for a note; 0 if it has not waited

    // For waits/clock.h.
    bool may_wait;
    struct moment latest;
    uint64_t wall_ns; // of the real call
};

static inline stack_id frame_stack(const struct mpi_frame *frame)
{
    return frame->stack ? frame->stack : call_stack_capture(frame->thread, 0, 0);
}

// A world rank as findings show it. A spawned world is numbered after its parents.
static inline int shown_rank(int world_rank)
{
    return world_rank + (mpi.world.is_spawned ? (int)process.options.rank - mpi.world.rank : 0);
}

struct mpi_thread {
    struct mpi_frame *frame, *spare_frames;
    const struct callback *callback; // between the library's call and the trampoline's request
    bool is_aborting;                // its request goes on in host context, to save the job's counts
    bool must_follow_origins;        // likewise
    bool belongs_to_library;
    bool is_clocked;
    uint64_t clocked_instructions; // its count when the clock last took that over
    struct mpi_entry entry;
    int tid;
    _Atomic uint64_t sleeps;        // odd while only another thread can wake it
    _Atomic unsigned interruptions; // as in a frame, while it has none
    struct mpi_thread *next;
};

THREAD_STATE(struct mpi_thread, mpi_thread_of);
