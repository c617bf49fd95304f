// The MPI objects that the program holds, by handle. Only handles that the library has given out are here, so a bad
// one is simply not found.
//
// A handle may have several entries: libraries count references to groups and datatypes, and give a freed handle to
// another thread before the freeing call has returned. The newest entry is the one in use.
#pragma once

#include "runtime/tools/mpi/layout.h"
#include "runtime/tools/mpi/state.h"

typedef VECTOR(int) rank_list;

enum direction { SENT, RECEIVED };

// How the channel between ranks covers a communicator's members.
struct reach {
    bool is_whole, is_near; // all have the channel; all are near
    int left, right;        // world ranks: this rank's neighbours in a ring of those that have it
};

struct comm {
    uint64_t references;
    uint64_t identity; // the same on all its members; see struct lineage
    struct comm_account *account;
    uint64_t collectives; // entered so far
    int rank, size, peer_count;
    bool is_inter;
    int *world_ranks;                       // of the peers, and then of an intercommunicator's own group
    rank_list epoch_origins, epoch_targets; // of a window's: the world ranks given to MPI_Win_post and MPI_Win_start
    int source_count, destination_count;
    int *neighbours; // the sources, then the destinations

    // For the channel: see exchange/trust.h.
    uint64_t id;          // 0 if it has no notes
    uint64_t child_count; // the communicators and windows that collectives on it have made
    struct reach reach;
    bool may_be_misnamed;          // its members may have derived different ids
    struct map told_distrust;      // the world ranks that know that messages from this one are out of step
    struct map partitioned_counts; // of the operations that have been made, by envelope
};

struct handle {
    union {
        void *object;                // NULL for an object that there is nothing to know of
        struct operation *operation; // of a request, or a file's split collective
        struct layout *layout;
        struct comm *comm;
        struct window *window;
        rank_list *group; // as world ranks, once a call has needed them
    };
    uint64_t clock;
    stack_id made_at; // 0 if it need not be freed
    struct handle *older;
};

// The entry owns one reference to its object. With a `thread`, that thread's MPI call is blamed if it leaks.
struct handle *handle_add(enum handle_kind kind, int64_t value, struct thread *thread);
// The newest entry, or the newest that is older than a call; NULL if there is none.
struct handle *handle_find(enum handle_kind kind, int64_t value);
struct handle *handle_find_before(enum handle_kind kind, int64_t value, const struct mpi_frame *frame);
void handle_remove(enum handle_kind kind, int64_t value, struct handle *handle);
// The library has given the object another handle. The entry then counts as new.
void handle_move(enum handle_kind kind, int64_t from, int64_t to, struct handle *handle);
// The object of the handle that a call has in that role, or NULL.
void *handle_argument(enum handle_kind kind, const struct mpi_call *call, enum mpi_role role);

// Reports what is left of that kind as leaked, and forgets it.
void handles_report_leaks(struct thread *thread, enum handle_kind kind);

// Where a communicator comes from, which all its members know alike. With its members that gives its identity.
struct lineage {
    uint64_t parent;   // an identity, or 0
    uint64_t sequence; // of the collective that made it, or a number for a predefined one
    bool may_repeat;   // as when no collective on another communicator made it: then its members alone tell it apart
};

struct comm *comm_make(const struct comm_facts *facts, struct lineage lineage);
// For the communicator or window that a collective operation makes.
struct lineage comm_lineage(const struct operation *collective);
struct comm *comm_duplicate(const struct mpi_frame *frame);
struct comm *comm_retain(struct comm *comm);
void comm_release(struct comm *comm);

// The same on all its members.
uint64_t comm_members_hash(const struct comm *comm);

// A destination or source in its topology, or NO_RANK; whether it is one that no earlier index has; and whether any
// other index has it.
int comm_neighbour(const struct comm *comm, enum direction direction, int index);
bool comm_neighbour_is_new(const struct comm *comm, enum direction direction, int index);
bool comm_neighbour_repeats(const struct comm *comm, enum direction direction, int index);

static inline int comm_member_count(const struct comm *comm)
{
    return comm->peer_count + (comm->is_inter ? comm->size : 0);
}

// NO_RANK for anything but a peer in MPI_COMM_WORLD.
static inline int comm_world_rank(const struct comm *comm, int64_t peer)
{
    return peer >= 0 && peer < comm->peer_count ? comm->world_ranks[peer] : NO_RANK;
}
