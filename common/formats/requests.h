// What the MPI wrappers, which run as part of the guest, ask of the runtime. The wrappers know mpi.h and keep no
// tables; the runtime keeps the tables and knows no mpi.h. Both see the same addresses, so pointers pass as they are.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Wrappers built with another number are refused. Raise it with every change to this file.
enum { WRAPPER_PROTOCOL = 10 };

// What a call does. mpi-wrappers/functions.txt explains these and the next two lists.
enum mpi_action {
    ACTION_LOCAL,
    ACTION_INIT,
    ACTION_FINALIZE,
    ACTION_SESSION_INIT,
    ACTION_SESSION_FINALIZE,
    ACTION_ABORT,
    ACTION_RAISE,
    ACTION_PCONTROL,
    ACTION_MESSAGE,
    ACTION_PROBE,
    ACTION_BARRIER,
    ACTION_BCAST,
    ACTION_GATHER,
    ACTION_SCATTER,
    ACTION_ALLGATHER,
    ACTION_ALLTOALL,
    ACTION_NEIGHBOR_ALLGATHER,
    ACTION_NEIGHBOR_ALLTOALL,
    ACTION_REDUCE,
    ACTION_ALLREDUCE,
    ACTION_SCAN,
    ACTION_EXSCAN,
    ACTION_REDUCE_SCATTER,
    ACTION_DUPLICATE,
    ACTION_CONNECT,
    ACTION_START,
    ACTION_CANCEL,
    ACTION_REQUEST_FREE,
    ACTION_COMPLETE_ALL,
    ACTION_COMPLETE_ANY,
    ACTION_COMPLETE_SOME,
    ACTION_PARTITION_READY,
    ACTION_PARTITION_ARRIVED,
    ACTION_CONSTRUCT,
    ACTION_COMMIT,
    ACTION_CONTENTS,
    ACTION_PACK,
    ACTION_UNPACK,
    ACTION_TOUCH,
    ACTION_FILE,
    ACTION_FILE_BEGIN,
    ACTION_FILE_END,
    ACTION_WINDOW,
    ACTION_ATTACH,
    ACTION_DETACH,
    ACTION_ONE_SIDED,
    ACTION_EXPOSE,
    ACTION_ACCESS,
    ACTION_FLUSH,
    ACTION_ACCESS_END,
    ACTION_FENCE,
    ACTION_EXPOSURE_END,
    ACTION_WINDOW_SYNC,
    ACTION_ALLOCATE,
    ACTION_DEALLOCATE,
    ACTION_COUNT,
};

enum mpi_trait {
    TRAIT_PERSISTENT = 1 << 0,
    TRAIT_BUFFERED = 1 << 1,
    TRAIT_WAITS = 1 << 2,
    TRAIT_PEEKS = 1 << 3,
    TRAIT_BORROWED = 1 << 4,
    TRAIT_CONVERTS = 1 << 5,
    TRAIT_SHARED = 1 << 6,
    TRAIT_UPDATES = 1 << 7,
    TRAIT_COMBINES = 1 << 8,
    TRAIT_THROWS = 1 << 9,
    TRAIT_SYNCHRONOUS = 1 << 10,
    TRAIT_MATCHES = 1 << 11,
    TRAIT_UNLISTED = 1 << 12,
    TRAIT_ANYTIME = 1 << 13,
    TRAIT_ANYTHREAD = 1 << 14,
    TRAIT_LOCKS = 1 << 15,
    TRAIT_UNLOCKS = 1 << 16,
    TRAIT_STANDARD = 1 << 17,
    TRAIT_READY = 1 << 18,
};

// What an argument is. The roles of the two buffers are in the same order.
enum mpi_role {
    ARG_SENDBUF,
    ARG_SENDCOUNT,
    ARG_SENDCOUNTS,
    ARG_SENDDISPLS,
    ARG_SENDTYPE,
    ARG_SENDTYPES,
    ARG_RECVBUF,
    ARG_RECVCOUNT,
    ARG_RECVCOUNTS,
    ARG_RECVDISPLS,
    ARG_RECVTYPE,
    ARG_RECVTYPES,
    ARG_COMPAREBUF,
    ARG_DEST,
    ARG_SENDTAG,
    ARG_SOURCE,
    ARG_RECVTAG,
    ARG_ROOT,
    ARG_MESSAGE,
    ARG_NEWMESSAGE,
    ARG_OP,
    ARG_COMM,
    ARG_GROUP,
    ARG_WIN,
    ARG_FILE,
    ARG_TARGET,
    ARG_TARGETDISP,
    ARG_TARGETCOUNT,
    ARG_TARGETTYPE,
    ARG_ASSERTION,
    ARG_HINTS,
    ARG_BASE,
    ARG_NEWBASE,
    ARG_SIZE,
    ARG_UNIT,
    ARG_POSITION,
    ARG_PARTITIONS,
    ARG_FIRST,
    ARG_LAST,
    ARG_LENGTH,
    ARG_REQUEST,
    ARG_REQUESTS,
    ARG_NEWREQUEST,
    ARG_STATUS,
    ARG_GIVENSTATUS,
    ARG_RESULT,
    ARG_FLAG,
    ARG_OUTCOUNT,
    ARG_INDICES,
    ARG_NEW,
    ARG_NEWTOO,
    ARG_FREE,
    ARG_HANDLE,
    ARG_CODE,
    ARG_COMMAND,
    ARG_ARGV,
    ARG_COUNT,
};

enum handle_kind {
    HANDLE_REQUEST,
    HANDLE_DATATYPE,
    HANDLE_COMM,
    HANDLE_GROUP,
    HANDLE_OP,
    HANDLE_INFO,
    HANDLE_WIN,
    HANDLE_FILE,
    HANDLE_KIND_COUNT,
};

// An argument that is passed by value is one of these, or a handle of an enum handle_kind.
enum { PARAMETER_NUMBER = HANDLE_KIND_COUNT, PARAMETER_POINTER };

enum { MOST_ARGUMENTS = 13 };

// One function of one library. Arguments are numbered from 1.
struct mpi_function {
    const char *name;                  // "MPI_Send"
    const void *real;                  // NULL if the loaded library lacks it
    const void *wrapper;               // takes the same arguments; NULL if it needs none
    uint8_t action;                    // enum mpi_action
    uint8_t handle_kind;               // of ARG_NEW or ARG_FREE
    uint32_t traits;                   // enum mpi_trait
    uint16_t optional;                 // a bit for each argument that MPI may ignore, for a reason that no role gives
    uint16_t callbacks;                // a bit for each argument that is a function of the program
    uint8_t position[ARG_COUNT];       // the argument with that role, or 0
    uint8_t width[MOST_ARGUMENTS + 1]; // the size of what an argument points to
    uint8_t type[MOST_ARGUMENTS + 1];  // PARAMETER_NUMBER, PARAMETER_POINTER or an enum handle_kind
    uint8_t size[MOST_ARGUMENTS + 1];  // of the argument itself; 0 past the last
    const char *parameters;            // their names in mpi.h, with a space after each
};

enum { ARRIVED_UNKNOWN = -1 };

// What a status says.
struct arrival {
    int64_t bytes; // or ARRIVED_UNKNOWN
    int source, tag;
    bool is_cancelled;
};

// One rank's memory in a shared window, where this rank has it mapped.
struct window_part {
    int64_t base, size;
};

enum side_call_kind {
    SIDE_NONE,
    SIDE_PROGRESS,   // none but the sending and receiving of packets, which comes before every other kind too
    SIDE_BARRIER,    // on the call's communicator
    SIDE_FLUSH,      // of the call's window and target
    SIDE_GET_STATUS, // of `request`
    SIDE_SUM,        // starts summing `contribution` along the call's own data flow: see runtime_sum_finished()
};

// What a rank adds to the sum that follows a collective. The latest clock wins, and among equals the lowest rank.
struct contribution {
    uint64_t senders; // of undefined bits
    uint64_t clock, rank;
};

// The runtime cannot call MPI, so it asks the wrapper to, just before or after the real call.
struct side_call {
    enum side_call_kind kind;
    struct contribution contribution;
    int64_t request;
    uint64_t key;
    bool is_finished; // the wrapper's answer: the request is, with this status
    struct arrival arrival;
};

// Integers, and handles that are integers, are sign-extended wherever they are passed.
// A message's note, with the word after it, lies within this many bytes from the start of its first cache line.
enum { USUAL_NOTE_REACH = 192, PREFETCH_STEP = 64 };

struct mpi_call {
    const struct mpi_function *function;
    int64_t arguments[MOST_ARGUMENTS + 1]; // the first is 0
    bool succeeded;
    bool shares_request;              // its new request has finished, and has the handle of others that have
    char no_locks[sizeof "false"];    // that hint's value, after a call with ARG_HINTS
    struct arrival arrival;           // from the status of a call that has one
    struct window_part *window_parts; // of a new shared window, for each of its ranks; NULL if they are not known
    const char *expected_note;        // to prefetch once the real call returns; or NULL
    struct side_call side_call;
};

static inline bool call_has(const struct mpi_call *call, enum mpi_role role)
{
    return call->function->position[role] != 0;
}

// 0 if the function has no such argument.
static inline int64_t call_argument(const struct mpi_call *call, enum mpi_role role)
{
    return call->arguments[call->function->position[role]];
}

// MPI_BUFFER_AUTOMATIC, whose size is ignored. Every ABI makes it a small number, which wrappers that were built for an
// older version of the library cannot know.
static inline bool attaches_automatic_buffer(const struct mpi_call *call)
{
    int64_t base = call_argument(call, ARG_BASE);
    return call->function->action == ACTION_TOUCH && base && base >= -8 && base <= 8;
}

static inline unsigned call_width(const struct mpi_call *call, enum mpi_role role)
{
    return call->function->width[call->function->position[role]];
}

static inline bool call_is(const struct mpi_call *call, enum mpi_trait trait)
{
    return call->function->traits & trait;
}

// An element of an array of handles or integers, 4 or 8 bytes wide.
static inline int64_t element_at(const void *array, unsigned width, uint64_t index)
{
    return width == sizeof(int32_t) ? ((const int32_t *)array)[index] : ((const int64_t *)array)[index];
}

// The predefined reductions. The bitwise ones come first, and those that locate a value last.
#define REDUCTIONS(OP)                                                                                                 \
    OP(BAND) OP(BOR) OP(BXOR) OP(MAX) OP(MIN) OP(SUM) OP(PROD) OP(LAND) OP(LOR) OP(LXOR) OP(MAXLOC) OP(MINLOC)
enum { BITWISE_REDUCTION_COUNT = 3, LOCATING_REDUCTION_COUNT = 2, REDUCTION_COUNT = 12 };

// The constants of one mpi.h.
struct mpi_constants {
    int64_t in_place, request_null, message_no_proc, no_op, replace;
    int64_t null_handles[HANDLE_KIND_COUNT], reductions[REDUCTION_COUNT];
    int mode_noprecede, mode_nosucceed, mode_noput, mode_nostore, mode_nocheck;
    int status_error_offset; // of MPI_ERROR in an MPI_Status
    int proc_null, any_source, any_tag, root;
    int order_c, distribute_block, distribute_cyclic, distribute_default;
};

struct error_class {
    int value;
    const char *name; // "MPI_ERR_RANK"
};

// The wrappers export one, as `mpigrind_wrappers`.
struct mpi_wrappers {
    uint32_t protocol;
    bool checks_memory, synchronises_sends;  // set by the runtime
    const struct mpi_function *functions;    // ends with a NULL name
    const void *callback_trampoline;         // see runtime_callback_address()
    const struct error_class *error_classes; // ends with a NULL name
    struct mpi_constants constants;
};

// ---- Calls

// Around every real call. Requests between the two belong to that call. The first may replace arguments.
void runtime_call_begin(struct mpi_call *call);
void runtime_call_end(struct mpi_call *call);
// Either of those may ask for a side call, and so may this, once that has been made.
void runtime_side_call_made(struct mpi_call *call);

enum thread_level { LEVEL_SINGLE, LEVEL_FUNNELED, LEVEL_SERIALIZED, LEVEL_MULTIPLE };

struct world_facts {
    int rank, size;
    int greatest_tag;               // 0 if it is not known
    enum thread_level thread_level; // as provided
    bool has_concurrent_calls;      // MPI_THREAD_MULTIPLE
    bool is_spawned;
};

void runtime_world_joined(const struct world_facts *facts);

// MPI_Pcontrol.
void runtime_control_profile(int level);

// ---- Requests

// The call has completed its request at `index`. For a receive with a NULL `arrival`, does nothing and returns false.
bool runtime_request_completed(int64_t index, const struct arrival *arrival);
// Whether the handle already stands for an operation.
bool runtime_request_is_taken(int64_t handle);

enum { REQUESTS_IN_MASK = 64, NO_POLLED_SEND = -1 };

// In MPI_Waitall: a bit for each request from index `first` on that is a send which the library may buffer. The
// wrapper must see each of them finish, in order, before it makes the real call.
uint64_t runtime_sends_to_poll(int64_t first);
// The send at `index` has not finished, and the wrapper waits for it. NO_POLLED_SEND says that it no longer does.
void runtime_polls_send(int64_t index);

// ---- Other handles

// The program has a new reference to the handle. With `must_free`, it is a leak if that is never given up.
void runtime_handle_made(enum handle_kind kind, int64_t handle, bool must_free);

struct comm_facts {
    int rank, size;
    int peer_count; // the size of the remote group, or else `size`
    bool is_inter;
    // Of the peers, and then of an intercommunicator's own group; negative outside MPI_COMM_WORLD.
    const int *world_ranks;
    int source_count, destination_count;
    const int *sources, *destinations; // neighbours in its topology
};

void runtime_comm_described(int64_t handle, const struct comm_facts *facts);
void runtime_group_described(int64_t handle, const int *world_ranks, int64_t size);
bool runtime_group_is_described(int64_t handle);
// Whether the library has given it out, so that it can be described before the call that takes it has accepted it.
bool runtime_group_is_live(int64_t handle);

enum type_shape {
    SHAPE_OPAQUE, // only the size is known
    SHAPE_BASIC,  // numbers: triples of offset, length and enum content
    // The rest take the arguments of their constructor, in order.
    SHAPE_SAME,
    SHAPE_CONTIGUOUS,
    SHAPE_VECTOR,
    SHAPE_HVECTOR,
    SHAPE_INDEXED,
    SHAPE_HINDEXED,
    SHAPE_INDEXED_BLOCK,
    SHAPE_HINDEXED_BLOCK,
    SHAPE_STRUCT,
    SHAPE_SUBARRAY,
    SHAPE_DARRAY,
};

enum content { CONTENT_TYPED, CONTENT_UNTYPED, CONTENT_PADDING };

struct layout;

struct type_facts {
    enum type_shape shape;
    int64_t size, extent;
    const int64_t *numbers;
    struct layout *const *inner;
    int64_t number_count, inner_count;
    const char *name; // of a basic type, as MPI_Type_get_name or its constructor gives it
};

// Takes over the inner layouts. The result must go into another layout or to runtime_type_described().
struct layout *runtime_layout_make(const struct type_facts *facts);
void runtime_type_described(int64_t handle, struct layout *layout);
bool runtime_type_is_described(int64_t handle);

// ---- The channel between ranks: see runtime/tools/mpi/channel/channel.h. A member's number is its rank in the
// channel's private communicator.

// Fills in the members' world ranks and returns their count, which is 0 if this rank is none of them. Until the ranks
// have agreed it waits a little and returns -1.
int runtime_channel_members(int *world_ranks);

// Where a member's mailbox is.
struct mailbox_address {
    uint64_t host, token;
    int32_t pid, descriptor;
};

// Makes this member's mailbox; and takes all members' addresses, and returns whether it reaches those on its host.
void runtime_mailbox_make(struct mailbox_address *own);
bool runtime_mailboxes_connect(const struct mailbox_address *all);

// Libraries send so few bytes at once, without waiting for the receiver.
enum { PACKET_SIZE = 1024, PACKET_SLOTS = 16 };

struct packet {
    uint64_t checksum; // of all that follows
    uint32_t sender, length;
    uint8_t bytes[PACKET_SIZE - 16];
};

// A ring of posted receives. The runtime reads a slot as soon as its checksum is right, even while the wrappers are
// inside a call that hangs or aborts.
struct packet_slots {
    _Atomic uint64_t posted, read; // counts, of the wrappers and of the runtime
    struct packet slots[PACKET_SLOTS];
};

// Returns whether any member must be reached by packets.
bool runtime_channel_start(bool uses_mailboxes, struct packet_slots *slots);
// Fills in the next packet to send, and returns the member that it is for; or -1.
int runtime_packet_take(struct packet *packet);
void runtime_packets_read(void);
// The sum that a SIDE_SUM started is ready.
void runtime_sum_finished(uint64_t key, const struct contribution *sum);

// The program has made its last call. Each of the closing rounds is then a barrier, in which every member tells every
// other how many packets it has sent it. The round ends when those have been read; NULL stands for none.
enum { CLOSING_ROUNDS = 2 };
void runtime_channel_close(void);
void runtime_packets_sent(int64_t *counts);
bool runtime_closing_round_ends(const int64_t *counts);

// ---- Callbacks

// An address to give the library in place of the program's `function`. Calling it runs the trampoline, which calls
// what runtime_callback_enter() returns and then runtime_callback_leave().
int64_t runtime_callback_address(int64_t function, bool combines);
void *runtime_callback_enter(void);
void runtime_callback_leave(void);

// The wrappers' own .eh_frame section.
extern const char runtime_unwind_table[];
