// Describes collective calls, and compares the descriptions.
#include "runtime/tools/mpi/exchange/agreement.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/misuse/misuse.h"

enum { NO_ROOT = -1, ASSERTS_NOPRECEDE = 1, ASSERTS_NOSUCCEED = 2 };

// The key stands for the communicator, the sequence number and `is_block`.
struct description {
    struct note head;
    uint64_t comm_id;
    uint32_t function;
    int32_t root;
    int8_t reduction; // see collective_reduction()
    uint8_t assertions;
    bool is_block; // it is of the data that its sender has for its receiver, and else of the call as a whole
    bool has_data;
    bool is_in_place; // in a call where all ranks must be, or none
    uint32_t sizes;   // a hash of the blocks' sizes, where every rank gives them all
    struct digest digest;
};

// The first of two descriptions, until the other is there.
struct half {
    struct description description;
    const char *function; // NULL for a peer's
    int peer;
};

static struct map halves; // by the key and the sender
static struct {
    uint64_t call, block;
} last_failed; // keys
static bool is_closing;

static uint64_t key_of(const struct operation *operation, bool is_block)
{
    return ledger_hash(operation->comm->id, operation->sequence << 1 | is_block);
}

// ---- Comparing

struct call_text {
    char text[400];
};

static struct call_text text_of(const struct description *call, const char *function, bool sends)
{
#define REDUCTION_NAME(name) "MPI_" #name,
    static const char *const reductions[] = {REDUCTIONS(REDUCTION_NAME) "a function of the program"};
#undef REDUCTION_NAME
    static const char *const assertions[] = {"", ", MPI_MODE_NOPRECEDE", ", MPI_MODE_NOSUCCEED",
                                             ", MPI_MODE_NOPRECEDE and MPI_MODE_NOSUCCEED"};
    struct call_text result;
    char root[32] = "";
    if (call->root != NO_ROOT)
        snprintf(root, sizeof root, ", root %d", call->root);
    if (call->is_block)
        snprintf(result.text, sizeof result.text, "%s %s in %s", sends ? "sends it" : "receives",
                 digest_text(&call->digest).text, function);
    else
        snprintf(result.text, sizeof result.text, "calls %s%s%s%s%s%s%s%s", function, call->has_data ? " with " : "",
                 call->has_data ? digest_text(&call->digest).text : "", call->reduction == NO_REDUCTION ? "" : ", ",
                 call->reduction == NO_REDUCTION ? "" : reductions[call->reduction], root, assertions[call->assertions],
                 call->is_in_place ? ", MPI_IN_PLACE" : "");
    return result;
}

struct difference {
    const char *what; // NULL if there is none
    enum finding_kind kind;
    enum severity severity;
    bool loses_step; // the calls that follow may be out of step too
};

static struct difference difference_of(const struct description *a, const struct description *b)
{
    struct difference difference = {NULL, FINDING_MPI_COLLECTIVE_MISMATCH, SEVERITY_ERROR, false};
    enum likeness likeness = a->has_data && b->has_data ? digests_compare(&a->digest, &b->digest) : LIKENESS_SAME;
    difference.loses_step = a->function != b->function || a->root != b->root;
    if (difference.loses_step)
        difference.what = a->function != b->function ? "function" : "root";
    else if (a->reduction != b->reduction)
        difference.what = "operation";
    else if (likeness == LIKENESS_NONE)
        difference.what = "type signature";
    else if (a->sizes != b->sizes)
        difference.what = "counts";
    else if (a->assertions != b->assertions)
        difference = (struct difference){"assertion", FINDING_MPI_RMA_EPOCH, SEVERITY_ERROR, false};
    else if (a->is_in_place != b->is_in_place)
        difference = (struct difference){"use of MPI_IN_PLACE", difference.kind, SEVERITY_WARNING, false};
    else if (likeness == LIKENESS_SIGNS_DIFFER)
        difference = (struct difference){"sign of the type", difference.kind, SEVERITY_WARNING, false};
    return difference;
}

static void compare(const struct description *own, const char *function, const struct description *peers)
{
    struct difference difference = difference_of(own, peers);
    if (!difference.what || !is_trusted(own->comm_id, TRAFFIC_COLLECTIVES))
        return;
    struct site site = note_site(&peers->head);
    struct finding finding = {.kind = difference.kind,
                              .severity = difference.severity,
                              .stack = own->head.site,
                              .access_size = difference.severity,
                              .related = {{RELATED_PEER, "The other call was made", site.stack}},
                              .related_count = 1};
    misuse_report_text(NULL, finding,
                       xasprintf("The ranks disagree on the %s in %s\nRank %d %s\nRank %d %s", difference.what,
                                 function, shown_rank(mpi.world.rank), text_of(own, function, false).text,
                                 shown_rank(peers->head.source), text_of(peers, site.function, true).text));
    if (difference.severity == SEVERITY_ERROR)
        *(own->is_block ? &last_failed.block : &last_failed.call) = own->head.key;
    if (difference.loses_step)
        distrust(own->comm_id, TRAFFIC_COLLECTIVES);
}

bool agreement_has_failed(const struct operation *operation)
{
    return operation->is_collective && operation->comm->id &&
           (last_failed.call == key_of(operation, false) || last_failed.block == key_of(operation, true));
}

static void report_lone(const struct description *own, const char *function, int peer)
{
    if (!is_trusted(own->comm_id, TRAFFIC_COLLECTIVES))
        return;
    misuse_report_text(NULL, (struct finding){.kind = FINDING_MPI_COLLECTIVE_MISMATCH, .stack = own->head.site},
                       xasprintf("%s has no counterpart on another rank\nRank %d %s\nRank %d reached MPI_Finalize "
                                 "with no call that matches",
                                 function, shown_rank(mpi.world.rank),
                                 text_of(own, function, own->head.type == NOTE_DESCRIPTION_RETURNED).text,
                                 shown_rank(peer)));
}

static void send_back(struct description *description)
{
    description->head.type = NOTE_DESCRIPTION_RETURNED;
    if (is_trusted(description->comm_id, TRAFFIC_COLLECTIVES))
        CHANNEL_POST(description->head.source, description);
}

// `function` is NULL for the peer's description.
static void meet(const struct description *description, const char *function, int peer)
{
    uint64_t key = ledger_hash(description->head.key, peer);
    struct half *half = map_get_pointer(&halves, key);
    if (!half) {
        half = xmalloc(sizeof *half);
        *half = (struct half){*description, function, peer};
        map_put(&halves, key, (uint64_t)half);
        return;
    }
    map_remove(&halves, key);
    if (function && !half->function)
        compare(description, function, &half->description);
    else if (half->function && !function)
        compare(&half->description, half->function, description);
    free(half);
}

void agreement_read(const struct note *note)
{
    struct description description = *(const struct description *)note;
    if (note->type == NOTE_DESCRIPTION_RETURNED)
        report_lone(&description, site_own_function(note->site), note->source);
    else if (is_closing && !map_get(&halves, ledger_hash(note->key, note->source)))
        send_back(&description);
    else if (is_trusted(description.comm_id, TRAFFIC_COLLECTIVES))
        meet(&description, NULL, note->source);
}

// The findings go to the ranks that made the calls, which may still be waiting in them.
void agreement_begin_closing(void)
{
    is_closing = true;
    for (size_t i = 0; i < halves.capacity; i++) {
        struct half *half = (struct half *)halves.entries[i].value;
        if (half && !half->function)
            send_back(&half->description);
    }
}

// Where some ranks of a ring lack a call, the first of them has returned its description already.
void agreement_close(void)
{
    for (size_t i = 0; i < halves.capacity; i++) {
        struct half *half = (struct half *)halves.entries[i].value;
        if (half && half->function && half->description.is_block)
            report_lone(&half->description, half->function, half->peer);
        free(half);
    }
    map_clear(&halves);
}

// ---- Describing

static bool take_digest(struct description *description, struct block block)
{
    description->has_data = !block.count || (block.layout && block.count > 0);
    if (description->has_data && block.count)
        description->digest = signature_digest(block.layout->signature, block.count * block.layout->size);
    return description->has_data;
}

static void post(const struct mpi_frame *frame, struct description description, int rank)
{
    site_announce(rank, description.head.site, frame->function->name);
    CHANNEL_POST(rank, &description);
}

// Sparse exchanges are common, so their empty blocks cost nothing. A block that only one side has shows at the end.
static void describe_block(const struct mpi_frame *frame, struct description description, enum direction direction,
                           int index, int peer)
{
    int rank = comm_world_rank(frame->operation->comm, peer);
    enum mpi_action action = frame->function->action;
    if (!channel_has(rank))
        return;
    if (!take_digest(&description, collective_block(frame, direction, index)))
        distrust_everywhere(frame->operation->comm, TRAFFIC_COLLECTIVES);
    else if (!description.digest.bytes && action != ACTION_GATHER && action != ACTION_SCATTER)
        return;
    else if (direction == RECEIVED)
        meet(&description, frame->function->name, rank);
    else
        post(frame, description, rank);
}

static void describe_neighbour_blocks(const struct mpi_frame *frame, struct description description)
{
    const struct comm *comm = frame->operation->comm;
    for (int i = 0; i < comm->source_count; i++)
        if (!comm_neighbour_repeats(comm, RECEIVED, i))
            describe_block(frame, description, RECEIVED, i, comm_neighbour(comm, RECEIVED, i));
    for (int i = 0; i < comm->destination_count; i++)
        if (!comm_neighbour_repeats(comm, SENT, i))
            describe_block(frame, description, SENT, i, comm_neighbour(comm, SENT, i));
}

static void describe_blocks(const struct mpi_frame *frame, bool are_alike)
{
    const struct operation *operation = frame->operation;
    const struct comm *comm = operation->comm;
    struct description description = {
        .head = {.type = NOTE_DESCRIPTION, .site = frame_stack(frame), .key = key_of(operation, true)},
        .comm_id = comm->id,
        .is_block = true};
    if (collective_is_among_neighbours(operation)) {
        describe_neighbour_blocks(frame, description);
        return;
    }
    for (enum direction direction = SENT; direction <= RECEIVED; direction++) {
        struct rank_range peers = collective_peers(operation, direction);
        for (int peer = are_alike ? comm->rank : peers.first; peer >= peers.first && peer < peers.end; peer++) {
            if (comm->is_inter || peer != comm->rank || !operation->is_in_place)
                describe_block(frame, description, direction, peer, peer);
            if (are_alike)
                break;
        }
    }
}

// The data that every rank must describe alike: one block, or where all give a list of counts, the whole.
static bool describe_common_data(const struct mpi_frame *frame, struct description *description)
{
    const struct operation *operation = frame->operation;
    const struct comm *comm = operation->comm;
    enum mpi_action action = frame->function->action;
    bool is_root = operation->target == comm->rank;
    bool is_sent = action == ACTION_GATHER ? !is_root : action == ACTION_SCATTER && is_root;
    struct block block = collective_block(frame, is_sent ? SENT : RECEIVED, 0);
    if (!call_has(frame->call, ARG_RECVCOUNTS))
        return take_digest(description, block);
    for (int i = 1; i < comm->size; i++) {
        int64_t count = collective_block(frame, RECEIVED, i).count;
        description->sizes = ledger_hash(description->sizes, block.layout ? count * block.layout->size : 0);
        block.count = count < 0 || block.count < 0 ? -1 : block.count + count;
    }
    return take_digest(description, block);
}

static bool describe_data(const struct mpi_frame *frame, struct description *description)
{
    const struct mpi_call *call = frame->call;
    const struct operation *operation = frame->operation;
    enum mpi_action action = frame->function->action;
    bool has_lists = call_has(call, ARG_SENDCOUNTS) || call_has(call, ARG_RECVCOUNTS);
    bool are_alike = !operation->comm->is_inter && !collective_is_among_neighbours(operation) &&
                     (!has_lists || action == ACTION_ALLGATHER || action == ACTION_REDUCE_SCATTER);
    if (are_alike && !describe_common_data(frame, description))
        return false;
    // Only a rank's own block is left to check then, where it has a count and a type for each side. The two groups of a
    // scattering reduction may cut the result differently.
    bool has_two_sides = frame->function->position[ARG_SENDTYPE] != frame->function->position[ARG_RECVTYPE];
    if (are_alike ? has_two_sides : action != ACTION_REDUCE_SCATTER)
        describe_blocks(frame, are_alike);
    return true;
}

static uint8_t assertions_of(const struct mpi_call *call)
{
    int64_t modes = call_argument(call, ARG_ASSERTION);
    return (modes & mpi.constants.mode_noprecede ? ASSERTS_NOPRECEDE : 0) |
           (modes & mpi.constants.mode_nosucceed ? ASSERTS_NOSUCCEED : 0);
}

// The standard lets some ranks of a scan or of MPI_Reduce_scatter differ.
static bool must_all_be_in_place(const struct mpi_frame *frame)
{
    enum mpi_action action = frame->function->action;
    return action == ACTION_ALLREDUCE || action == ACTION_ALLGATHER || action == ACTION_ALLTOALL;
}

bool agreement_describe(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    const struct operation *operation = frame->operation;
    const struct comm *comm = operation->comm;
    bool has_root = call_has(call, ARG_ROOT) && !comm->is_inter;
    bool is_idle = comm->is_inter && call_has(call, ARG_ROOT) && operation->target == mpi.constants.proc_null;
    struct description description = {
        .head = {.type = NOTE_DESCRIPTION, .site = frame_stack(frame), .key = key_of(operation, false)},
        .comm_id = comm->id,
        .function = operation->form.function,
        .root = has_root ? operation->target : NO_ROOT,
        .reduction = (int8_t)collective_reduction(call),
        .assertions = assertions_of(call),
        .is_in_place = operation->is_in_place && must_all_be_in_place(frame)};
    if ((has_root && (operation->target < 0 || operation->target >= comm->size)) ||
        (call_has(call, ARG_OP) && description.reduction == NO_REDUCTION && !is_idle))
        return false;
    if (comm->is_inter)
        description.reduction = NO_REDUCTION;
    if (collective_has_data(operation) && !describe_data(frame, &description))
        return false;
    if (comm->reach.right != mpi.world.rank) {
        post(frame, description, comm->reach.right);
        meet(&description, frame->function->name, comm->reach.left);
    }
    return true;
}
