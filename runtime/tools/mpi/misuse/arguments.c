// Which arguments matter in a call, and which of them is at fault.
//
// Libraries check most values themselves, so the search for a bad one runs only once a call is ending the job.
#include "runtime/tools/mpi/misuse/arguments.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/compare.h"
#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/misuse/freed_handles.h"
#include "runtime/tools/mpi/requests.h"
#include "runtime/tools/mpi/windows/windows.h"

// ---- Names

// Returns where the name starts in the function's list. It ends at a space, and may be empty.
static const char *parameter_at(const struct mpi_function *function, unsigned number)
{
    const char *name = function->parameters;
    while (--number)
        name = strchr(name, ' ') + 1;
    return name;
}

struct argument_name argument_name(const struct mpi_function *function, unsigned number)
{
    struct argument_name name;
    const char *parameter = parameter_at(function, number);
    int length = (int)strcspn(parameter, " ");
    if (length)
        snprintf(name.text, sizeof name.text, "Argument '%.*s' of %s", length, parameter, function->name);
    else
        snprintf(name.text, sizeof name.text, "Argument %u of %s", number, function->name);
    return name;
}

// ---- Significance

static unsigned with_role(const struct mpi_frame *frame, enum mpi_role role)
{
    return 1U << frame->function->position[role] & ~1U;
}

static unsigned with_roles(const struct mpi_frame *frame, enum mpi_role first, enum mpi_role last)
{
    unsigned set = 0;
    for (enum mpi_role role = first; role <= last; role++)
        set |= with_role(frame, role);
    return set;
}

struct sides {
    bool sends, receives;
};

static struct sides sides_of_rooted(const struct mpi_frame *frame)
{
    const struct comm *comm = frame->operation->comm;
    enum mpi_action action = frame->function->action;
    int64_t root = call_argument(frame->call, ARG_ROOT);
    bool is_root = root == (comm->is_inter ? mpi.constants.root : comm->rank);
    bool is_leaf = is_root ? !comm->is_inter && !frame->operation->is_in_place : root != mpi.constants.proc_null;
    return action == ACTION_BCAST || action == ACTION_SCATTER ? (struct sides){is_root, is_leaf}
                                                              : (struct sides){is_leaf, is_root};
}

static struct sides sides_in_use(const struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    const struct operation *operation = frame->operation;
    enum mpi_action action = frame->function->action;
    if (action == ACTION_MESSAGE || action == ACTION_PROBE)
        return (struct sides){call_has(call, ARG_DEST) && call_argument(call, ARG_DEST) != mpi.constants.proc_null,
                              call_has(call, ARG_SOURCE) ? call_argument(call, ARG_SOURCE) != mpi.constants.proc_null
                                                         : !operation->has_null_peer};
    if (action == ACTION_ONE_SIDED) {
        bool only_fetches = call_has(call, ARG_OP) && call_argument(call, ARG_OP) == mpi.constants.no_op;
        return (struct sides){!operation->has_null_peer && !only_fetches, !operation->has_null_peer};
    }
    if (action < ACTION_BCAST || action > ACTION_REDUCE_SCATTER)
        return (struct sides){true, true};
    if (!operation->comm)
        return (struct sides){false, false};
    if (action == ACTION_NEIGHBOR_ALLGATHER || action == ACTION_NEIGHBOR_ALLTOALL)
        return (struct sides){operation->comm->destination_count > 0, operation->comm->source_count > 0};
    return call_has(call, ARG_ROOT) ? sides_of_rooted(frame) : (struct sides){!operation->is_in_place, true};
}

unsigned arguments_ignored(const struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    struct sides sides = sides_in_use(frame);
    unsigned sent = with_roles(frame, ARG_SENDBUF, ARG_SENDTYPES) | with_role(frame, ARG_SENDTAG);
    unsigned received = with_roles(frame, ARG_RECVBUF, ARG_RECVTYPES) | with_role(frame, ARG_RECVTAG);
    // One argument may serve both sides, as a reduction's count does.
    unsigned ignored = (sent | received) & ~((sides.sends ? sent : 0) | (sides.receives ? received : 0));
    if (!sides.sends && !sides.receives)
        ignored |= with_role(frame, ARG_OP) | with_roles(frame, ARG_TARGETDISP, ARG_TARGETTYPE);
    unsigned filled = (operation && operation->bytes_sent ? with_role(frame, ARG_SENDBUF) : 0) |
                      (operation && operation->bytes_received ? with_role(frame, ARG_RECVBUF) : 0);
    ignored |= (with_role(frame, ARG_SENDBUF) | with_role(frame, ARG_RECVBUF)) & ~filled;
    if (call_has(frame->call, ARG_SIZE) && !call_argument(frame->call, ARG_SIZE))
        ignored |= with_role(frame, ARG_BASE);
    if (attaches_automatic_buffer(frame->call))
        ignored |= with_role(frame, ARG_SIZE);
    if (call_has(frame->call, ARG_LENGTH) && !call_argument(frame->call, ARG_LENGTH))
        ignored |= ~(with_role(frame, ARG_LENGTH) | with_role(frame, ARG_NEW));
    return ignored | frame->function->optional;
}

// ---- What libraries let through

static const char unsuitable_operation[] = "does not suit this datatype or this call";

static void hold_fault(struct mpi_frame *frame, unsigned number, const char *problem)
{
    misuse_hold(frame, FINDING_MPI_INVALID_ARGUMENT, 0, "%s %s", argument_name(frame->function, number).text, problem);
}

// MPICH leaves an accumulate's operation to the target. Libraries differ on the rest, such as MPI_SUM of characters.
static bool suits_no_library(const struct mpi_call *call)
{
    const struct layout *layout = handle_argument(HANDLE_DATATYPE, call, ARG_TARGETTYPE);
    if (!layout)
        return false;
    struct number_type type = signature_number_type(layout->signature);
    int reduction = collective_reduction(call);
    if (reduction == NO_REDUCTION || reduction == USERS_REDUCTION || type.class == VALUE_OTHER)
        return false;
    if (reduction < BITWISE_REDUCTION_COUNT)
        return type.class == VALUE_REAL || type.class == VALUE_COMPLEX;
    return reduction >= REDUCTION_COUNT - LOCATING_REDUCTION_COUNT && (uint64_t)layout->size == type.size;
}

// A binding makes calls of its own, with other arguments, and its MPI_Init has no argc and argv.
static bool entry_is_for(const struct mpi_entry *entry, const struct mpi_frame *frame)
{
    if (entry->stack_pointer <= (uint64_t)frame->call)
        return false;
    return !entry->is_by_reference || (frame->function->action != ACTION_INIT &&
                                       call_stack_function(frame->thread, 0) == (uint64_t)frame->function->real);
}

void arguments_check(struct mpi_frame *frame)
{
    const struct mpi_call *call = frame->call;
    struct mpi_entry *entry = &mpi_thread_of(frame->thread)->entry;
    if (entry_is_for(entry, frame)) {
        undefined_arguments_check(frame, entry);
        results_check(frame, entry);
        entry->stack_pointer = 0;
    }
    freed_handles_check(frame);
    if (!call_has(call, ARG_OP))
        return;
    bool is_one_sided = frame->function->action == ACTION_ONE_SIDED;
    int64_t op = call_argument(call, ARG_OP);
    if ((is_one_sided ? suits_no_library(call) : op == mpi.constants.replace || op == mpi.constants.no_op) &&
        !(arguments_ignored(frame) & with_role(frame, ARG_OP)))
        hold_fault(frame, frame->function->position[ARG_OP],
                   is_one_sided ? unsuitable_operation : "is an operation that only one-sided calls may use");
}

bool arguments_hold_missing_buffer(struct mpi_frame *frame, enum mpi_role role, uint64_t address)
{
    int64_t buffer = call_argument(frame->call, role);
    // A datatype of absolute addresses goes with MPI_BOTTOM, which is NULL too, but it reaches no address this low.
    if (!call_has(frame->call, role) || address - buffer >= process.page_size ||
        (buffer && (buffer != mpi.constants.in_place || frame->operation->is_in_place)))
        return false;
    hold_fault(frame, frame->function->position[role],
               buffer ? "is MPI_IN_PLACE, which is not allowed here" : "is NULL, but there is data to transfer");
    return true;
}

// ---- The search for the argument that ended the job

// The classes that blame an argument, each with a part of the name that such an argument has in any mpi.h.
static const struct {
    const char *error_class, *part_of_name;
} blaming_classes[] = {
    {"MPI_ERR_BUFFER", "buf"},      {"MPI_ERR_COUNT", "count"},    {"MPI_ERR_TYPE", "type"},
    {"MPI_ERR_TAG", "tag"},         {"MPI_ERR_COMM", "comm"},      {"MPI_ERR_RANK", "rank"},
    {"MPI_ERR_REQUEST", "request"}, {"MPI_ERR_ROOT", "root"},      {"MPI_ERR_GROUP", "group"},
    {"MPI_ERR_OP", "op"},           {"MPI_ERR_TOPOLOGY", "comm"},  {"MPI_ERR_DIMS", "dims"},
    {"MPI_ERR_KEYVAL", "keyval"},   {"MPI_ERR_BASE", "base"},      {"MPI_ERR_INFO", "info"},
    {"MPI_ERR_INFO_KEY", "key"},    {"MPI_ERR_INFO_NOKEY", "key"}, {"MPI_ERR_INFO_VALUE", "value"},
    {"MPI_ERR_WIN", "win"},         {"MPI_ERR_SIZE", "size"},      {"MPI_ERR_DISP", "disp"},
    {"MPI_ERR_LOCKTYPE", "lock"},   {"MPI_ERR_ASSERT", "assert"},  {"MPI_ERR_FILE", "fh"},
    {"MPI_ERR_AMODE", "amode"},     {"MPI_ERR_ARG", ""},
};

static const char *part_of_blamed_name(const char *error_class)
{
    for (size_t i = 0; error_class && i < COUNT_OF(blaming_classes); i++)
        if (equal(blaming_classes[i].error_class, error_class))
            return blaming_classes[i].part_of_name;
    return NULL;
}

bool error_class_blames_argument(const char *error_class)
{
    return part_of_blamed_name(error_class);
}

enum certainty {
    NOT_AT_FAULT,
    SUSPECT, // at fault if the library blames an argument, and no other is worse
    AT_FAULT,
};

struct verdict {
    enum certainty certainty;
    char problem[120];
};

#define VERDICT(level, ...)                                                                                            \
    ({                                                                                                                 \
        struct verdict verdict_ = {.certainty = (level)};                                                              \
        snprintf(verdict_.problem, sizeof verdict_.problem, __VA_ARGS__);                                              \
        verdict_;                                                                                                      \
    })

static const struct verdict innocent;

static bool is_any_of(unsigned number, unsigned set)
{
    return set >> number & 1;
}

static struct verdict judge_handle(enum handle_kind kind, int64_t value, bool must_be_committed)
{
    static const char *const null_names[HANDLE_KIND_COUNT] = {
        [HANDLE_REQUEST] = "REQUEST", [HANDLE_DATATYPE] = "DATATYPE", [HANDLE_COMM] = "COMM", [HANDLE_GROUP] = "GROUP",
        [HANDLE_OP] = "OP",           [HANDLE_INFO] = "INFO",         [HANDLE_WIN] = "WIN",   [HANDLE_FILE] = "FILE"};
    const struct handle *handle = handle_find(kind, value);
    // Most calls take MPI_INFO_NULL, and a few the null request or file.
    bool may_be_null = kind == HANDLE_REQUEST || kind == HANDLE_FILE;
    if (value == mpi.constants.null_handles[kind])
        return kind == HANDLE_INFO ? innocent
                                   : VERDICT(may_be_null ? SUSPECT : AT_FAULT, "is MPI_%s_NULL", null_names[kind]);
    if (handle && kind == HANDLE_DATATYPE && must_be_committed && !handle->layout)
        return VERDICT(AT_FAULT, "is a datatype that has not been committed");
    // The table lacks the predefined groups, operations and info objects, and may lack a library's own datatypes.
    bool is_listed = kind != HANDLE_GROUP && kind != HANDLE_OP && kind != HANDLE_INFO;
    if (!handle && (is_listed || !value))
        return VERDICT(kind == HANDLE_DATATYPE && value ? SUSPECT : AT_FAULT, "is no valid handle, or has been freed");
    return innocent;
}

static struct verdict judge_rank(const struct mpi_frame *frame, unsigned number, int64_t rank)
{
    const struct comm *comm =
        call_has(frame->call, ARG_WIN) ? window_comm(frame) : handle_argument(HANDLE_COMM, frame->call, ARG_COMM);
    if (!comm || (rank >= 0 && rank < comm->peer_count))
        return innocent;
    bool is_special = is_any_of(number, with_role(frame, ARG_ROOT))
                          ? comm->is_inter && (rank == mpi.constants.root || rank == mpi.constants.proc_null)
                          : rank == mpi.constants.proc_null ||
                                (is_any_of(number, with_role(frame, ARG_SOURCE)) && rank == mpi.constants.any_source);
    return is_special ? innocent
                      : VERDICT(AT_FAULT, "is %" PRId64 ", but the ranks are 0 to %d", rank, comm->peer_count - 1);
}

static struct verdict judge_number(const struct mpi_frame *frame, unsigned number, int64_t value)
{
    unsigned ranks = with_role(frame, ARG_DEST) | with_role(frame, ARG_SOURCE) | with_role(frame, ARG_ROOT) |
                     with_role(frame, ARG_TARGET);
    unsigned tags = with_role(frame, ARG_SENDTAG) | with_role(frame, ARG_RECVTAG);
    unsigned amounts = with_role(frame, ARG_SENDCOUNT) | with_role(frame, ARG_RECVCOUNT) |
                       with_role(frame, ARG_TARGETCOUNT) | with_role(frame, ARG_LENGTH) | with_role(frame, ARG_SIZE) |
                       with_role(frame, ARG_PARTITIONS) | with_role(frame, ARG_TARGETDISP);
    if (is_any_of(number, ranks))
        return judge_rank(frame, number, value);
    if (is_any_of(number, with_role(frame, ARG_RECVTAG)) && value == mpi.constants.any_tag)
        return innocent;
    if (is_any_of(number, tags) && mpi.world.greatest_tag && value > mpi.world.greatest_tag)
        return VERDICT(AT_FAULT, "is %" PRId64 ", but MPI_TAG_UB is %d", value, mpi.world.greatest_tag);
    if (is_any_of(number, with_role(frame, ARG_UNIT)) && value <= 0)
        return VERDICT(AT_FAULT, "is %" PRId64 ", but must be positive", value);
    if (value >= 0)
        return innocent;
    return is_any_of(number, tags | amounts) ? VERDICT(AT_FAULT, "is %" PRId64 ", but must not be negative", value)
                                             : VERDICT(SUSPECT, "is negative: %" PRId64, value);
}

static struct verdict judge_counts(const struct mpi_frame *frame, enum mpi_role role)
{
    const struct comm *comm = frame->operation ? frame->operation->comm : NULL;
    enum mpi_action action = frame->function->action;
    int length = !comm ? 0 : action == ACTION_REDUCE_SCATTER ? comm->size : comm->peer_count;
    if (comm && (action == ACTION_NEIGHBOR_ALLGATHER || action == ACTION_NEIGHBOR_ALLTOALL))
        length = role == ARG_SENDCOUNTS ? comm->destination_count : comm->source_count;
    int64_t count;
    for (int i = 0; i < length && call_read(frame->call, role, i, &count); i++)
        if (count < 0)
            return VERDICT(AT_FAULT, "has the negative count %" PRId64 " at index %d", count, i);
    return innocent;
}

// Any other may be MPI_BOTTOM, which is NULL. Without memory checking a layout does not tell.
static bool is_plain_buffer(const struct mpi_frame *frame, unsigned number, enum mpi_role buffer, enum mpi_role type)
{
    const struct layout *layout = handle_argument(HANDLE_DATATYPE, frame->call, type);
    return number == frame->function->position[buffer] && layout && !(mpi.checks_memory && layout->may_reach_anywhere);
}

static struct verdict judge_pointer(const struct mpi_frame *frame, unsigned number, int64_t value)
{
    const struct mpi_function *function = frame->function;
    // A pointer whose target has a known width is one that the library is sure to follow.
    bool is_followed = function->width[number] || is_plain_buffer(frame, number, ARG_SENDBUF, ARG_SENDTYPE) ||
                       is_plain_buffer(frame, number, ARG_RECVBUF, ARG_RECVTYPE);
    if (!value)
        return VERDICT(is_followed ? AT_FAULT : SUSPECT, "is NULL");
    if (number == function->position[ARG_SENDCOUNTS] || number == function->position[ARG_RECVCOUNTS])
        return judge_counts(frame, number == function->position[ARG_SENDCOUNTS] ? ARG_SENDCOUNTS : ARG_RECVCOUNTS);
    if (number == function->position[ARG_FREE] && frame->handles.count)
        return judge_handle(function->handle_kind, frame->handles.items[0], false);
    int64_t type;
    if (number == function->position[ARG_HANDLE] && function->action == ACTION_COMMIT &&
        call_read(frame->call, ARG_HANDLE, 0, &type))
        return judge_handle(HANDLE_DATATYPE, type, false);
    for (size_t i = 0; number == function->position[ARG_REQUESTS] && i < frame->handles.count; i++)
        if (frame->handles.items[i] != mpi.constants.request_null && !requests_operation(frame, i))
            return VERDICT(SUSPECT, "has no valid request at index %zu", i);
    return innocent;
}

static struct verdict judge(const struct mpi_frame *frame, unsigned number)
{
    unsigned type = frame->function->type[number];
    int64_t value = frame->call->arguments[number];
    if (type == PARAMETER_NUMBER)
        return judge_number(frame, number, value);
    if (type == PARAMETER_POINTER)
        return judge_pointer(frame, number, value);
    return judge_handle(type, value, call_has(frame->call, ARG_SENDBUF) || call_has(frame->call, ARG_RECVBUF));
}

static bool name_contains(const struct mpi_function *function, unsigned number, const char *part)
{
    const char *name = parameter_at(function, number);
    return *part && memmem(name, strcspn(name, " "), part, strlen(part));
}

bool arguments_explain(struct mpi_frame *frame, const char *error_class)
{
    const char *part = part_of_blamed_name(error_class);
    unsigned results = with_role(frame, ARG_NEW) | with_role(frame, ARG_NEWTOO) | with_role(frame, ARG_NEWBASE) |
                       with_role(frame, ARG_NEWREQUEST);
    unsigned ignored = arguments_ignored(frame), worst = 0, named = 0;
    struct verdict worst_verdict = innocent;
    for (unsigned number = 1; number <= MOST_ARGUMENTS && frame->function->size[number]; number++) {
        // Some libraries check an argument that they should ignore, so the class may be about that one.
        bool is_named = part && name_contains(frame->function, number, part);
        named |= (unsigned)is_named << number;
        if (is_any_of(number, ignored))
            continue;
        struct verdict verdict = judge(frame, number);
        if (verdict.certainty > worst_verdict.certainty ||
            (verdict.certainty && verdict.certainty == worst_verdict.certainty && is_named)) {
            worst_verdict = verdict;
            worst = number;
        }
    }
    if (worst_verdict.certainty == AT_FAULT) {
        hold_fault(frame, worst, worst_verdict.problem);
        return true;
    }
    // A class that names only the call's result, as MPI_ERR_WIN does in MPI_Win_create, says what could not be made.
    if (!part || (named && !(named & ~results)))
        return false;
    named &= ~results;
    if (worst && (!named || is_any_of(worst, named)))
        hold_fault(frame, worst, worst_verdict.problem);
    else if (__builtin_popcount(named) == 1 && !(named & ignored))
        hold_fault(frame, __builtin_ctz(named),
                   named == with_role(frame, ARG_OP) ? unsuitable_operation : "is invalid");
    return true;
}
