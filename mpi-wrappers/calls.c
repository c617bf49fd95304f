// The part of every wrapper that comes before and after the real call.
#include "mpi-wrappers/wrappers.h"

#include <stdlib.h>

// From libgcc, if the guest has it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __register_frame_info(const void *table, void *storage) __attribute__((weak));

// No callback has more arguments, in C or Fortran, and all of them are integers or pointers.
typedef intptr_t any_callback(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t);

static intptr_t callback_trampoline(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g)
{
    any_callback *callback = (any_callback *)runtime_callback_enter();
    intptr_t result = callback(a, b, c, d, e, f, g);
    runtime_callback_leave();
    return result;
}

// clang-format off
#define CLASS(name) {MPI_ERR_##name, "MPI_ERR_" #name}
static const struct error_class error_classes[] = {
    CLASS(BUFFER), CLASS(COUNT), CLASS(TYPE), CLASS(TAG), CLASS(COMM), CLASS(RANK), CLASS(REQUEST), CLASS(ROOT),
    CLASS(GROUP), CLASS(OP), CLASS(TOPOLOGY), CLASS(DIMS), CLASS(ARG), CLASS(UNKNOWN), CLASS(TRUNCATE), CLASS(OTHER),
    CLASS(INTERN), CLASS(IN_STATUS), CLASS(PENDING), CLASS(KEYVAL), CLASS(NO_MEM), CLASS(BASE), CLASS(INFO),
    CLASS(INFO_KEY), CLASS(INFO_VALUE), CLASS(INFO_NOKEY), CLASS(SPAWN), CLASS(PORT), CLASS(SERVICE), CLASS(NAME),
    CLASS(WIN), CLASS(SIZE), CLASS(DISP), CLASS(LOCKTYPE), CLASS(ASSERT), CLASS(RMA_CONFLICT), CLASS(RMA_SYNC),
    CLASS(RMA_RANGE), CLASS(RMA_ATTACH), CLASS(RMA_SHARED), CLASS(RMA_FLAVOR), CLASS(FILE), CLASS(NOT_SAME),
    CLASS(AMODE), CLASS(UNSUPPORTED_DATAREP), CLASS(UNSUPPORTED_OPERATION), CLASS(NO_SUCH_FILE), CLASS(FILE_EXISTS),
    CLASS(BAD_FILE), CLASS(ACCESS), CLASS(NO_SPACE), CLASS(QUOTA), CLASS(READ_ONLY), CLASS(FILE_IN_USE),
    CLASS(DUP_DATAREP), CLASS(CONVERSION), CLASS(IO), {0, NULL},
};
// clang-format on

#define REDUCTION_HANDLE(name) HANDLE_VALUE(MPI_##name),

struct mpi_wrappers mpigrind_wrappers = {
    .protocol = WRAPPER_PROTOCOL,
    .functions = wrapped_functions,
    .callback_trampoline = (const void *)callback_trampoline,
    .error_classes = error_classes,
    .constants = {.in_place = HANDLE_VALUE(MPI_IN_PLACE),
                  .request_null = HANDLE_VALUE(MPI_REQUEST_NULL),
                  .message_no_proc = HANDLE_VALUE(MPI_MESSAGE_NO_PROC),
                  .no_op = HANDLE_VALUE(MPI_NO_OP),
                  .replace = HANDLE_VALUE(MPI_REPLACE),
                  .null_handles = {[HANDLE_REQUEST] = HANDLE_VALUE(MPI_REQUEST_NULL),
                                   [HANDLE_DATATYPE] = HANDLE_VALUE(MPI_DATATYPE_NULL),
                                   [HANDLE_COMM] = HANDLE_VALUE(MPI_COMM_NULL),
                                   [HANDLE_GROUP] = HANDLE_VALUE(MPI_GROUP_NULL),
                                   [HANDLE_OP] = HANDLE_VALUE(MPI_OP_NULL),
                                   [HANDLE_INFO] = HANDLE_VALUE(MPI_INFO_NULL),
                                   [HANDLE_WIN] = HANDLE_VALUE(MPI_WIN_NULL),
                                   [HANDLE_FILE] = HANDLE_VALUE(MPI_FILE_NULL)},
                  .reductions = {REDUCTIONS(REDUCTION_HANDLE)},
                  .mode_noprecede = MPI_MODE_NOPRECEDE,
                  .mode_nosucceed = MPI_MODE_NOSUCCEED,
                  .mode_noput = MPI_MODE_NOPUT,
                  .mode_nostore = MPI_MODE_NOSTORE,
                  .mode_nocheck = MPI_MODE_NOCHECK,
                  .status_error_offset = offsetof(MPI_Status, MPI_ERROR),
                  .proc_null = MPI_PROC_NULL,
                  .any_source = MPI_ANY_SOURCE,
                  .any_tag = MPI_ANY_TAG,
                  .root = MPI_ROOT,
                  .order_c = MPI_ORDER_C,
                  .distribute_block = MPI_DISTRIBUTE_BLOCK,
                  .distribute_cyclic = MPI_DISTRIBUTE_CYCLIC,
                  .distribute_default = MPI_DISTRIBUTE_DFLT_DARG},
};

void *scratch_allocate(size_t count, size_t size)
{
    void *block = calloc(count + 1, size);
    if (!block)
        abort();
    return block;
}

void scratch_free(void *block)
{
    free(block);
}

// The unwinder asks the loader for tables, and the loader does not know the wrappers.
static void let_exceptions_through(void)
{
    static void *storage[16];
    static bool is_done;
    if (__register_frame_info && !__atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED))
        __register_frame_info(runtime_unwind_table, storage);
}

static void replace_callbacks(struct mpi_call *call)
{
    for (unsigned i = 1; i <= MOST_ARGUMENTS; i++)
        if (call->function->callbacks >> i & 1)
            call->arguments[i] = runtime_callback_address(call->arguments[i], call_is(call, TRAIT_COMBINES));
}

// Only a status says how much arrived.
static void replace_ignored_status(struct scope *scope)
{
    struct mpi_call *call = &scope->call;
    MPI_Status *given = call_pointer(call, ARG_STATUS), *own = scope->statuses;
    if (given != MPI_STATUS_IGNORE && given != MPI_STATUSES_IGNORE) // NOLINT(misc-redundant-expression)
        return;
    int64_t length = call_argument(call, ARG_LENGTH);
    if (length > SCOPE_STATUSES && call->function->action != ACTION_COMPLETE_ANY)
        own = scope->many_statuses = scratch_allocate(length, sizeof *own);
    call->arguments[call->function->position[ARG_STATUS]] = (intptr_t)own;
}

static __attribute__((noinline)) void begin_waiting_for_all(struct mpi_call *call)
{
    runtime_call_begin(call);
    side_calls_make(call);
    requests_poll_sends(call);
}

static __attribute__((noinline)) void begin_spawning(struct scope *scope)
{
    int64_t given = call_argument(&scope->call, ARG_COMMAND);
    runtime_call_begin(&scope->call);
    if (call_argument(&scope->call, ARG_COMMAND) != given)
        spawn_move_paths(scope);
}

void call_begin(struct scope *scope, const struct mpi_function *function)
{
    struct mpi_call *call = &scope->call;
    call->function = function;
    call->arguments[0] = 0;
    call->side_call.kind = SIDE_NONE;
    call->expected_note = NULL;
    scope->many_statuses = NULL;
    scope->moved_paths = NULL;
    if (function->callbacks)
        replace_callbacks(call);
    if (call_is(call, TRAIT_THROWS))
        let_exceptions_through();
    if (call_has(call, ARG_STATUS))
        replace_ignored_status(scope);
    if (call_has(call, ARG_GROUP) && runtime_group_is_live(call_argument(call, ARG_GROUP)))
        group_describe(HANDLE_FROM(MPI_Group, call_argument(call, ARG_GROUP)));
    if (function->action == ACTION_FINALIZE || function->action == ACTION_SESSION_FINALIZE)
        world_leave();
    // These are tail calls, so that GDB stops at a finding in the wrapper that has the function's name.
    if (function->action == ACTION_COMPLETE_ALL && call_is(call, TRAIT_WAITS) && call_argument(call, ARG_LENGTH) > 1)
        begin_waiting_for_all(call);
    else if (call_has(call, ARG_COMMAND))
        begin_spawning(scope);
    else
        runtime_call_begin(call);
}

static bool stands_for_nothing(enum handle_kind kind, int64_t handle)
{
    return handle == mpigrind_wrappers.constants.null_handles[kind] ||
           (kind == HANDLE_GROUP && handle == HANDLE_VALUE(MPI_GROUP_EMPTY));
}

static void report_new_handle(const struct mpi_call *call, enum mpi_role role)
{
    enum handle_kind kind = call->function->handle_kind;
    if (!call_pointer(call, role))
        return;
    int64_t handle = element_at(call_pointer(call, role), call_width(call, role), 0);
    if (stands_for_nothing(kind, handle))
        return;
    if (call->function->action == ACTION_COMMIT) {
        type_describe(HANDLE_FROM(MPI_Datatype, handle), true, call_is(call, TRAIT_BORROWED));
        return;
    }
    runtime_handle_made(kind, handle, !call_is(call, TRAIT_BORROWED));
    // A duplicate may not be usable yet, and the runtime knows its original.
    if (kind == HANDLE_COMM && call->function->action != ACTION_DUPLICATE)
        comm_describe(HANDLE_FROM(MPI_Comm, handle));
}

static struct window_part *find_window_parts(const struct mpi_call *call)
{
    int count = 0, unit;
    PMPI_Comm_size(HANDLE_FROM(MPI_Comm, call_argument(call, ARG_COMM)), &count);
    struct window_part *parts = scratch_allocate(count, sizeof *parts);
    for (int rank = 0; rank < count; rank++) {
        MPI_Aint size;
        void *base;
        if (PMPI_Win_shared_query(*(MPI_Win *)call_pointer(call, ARG_NEW), rank, &size, &unit, &base) != MPI_SUCCESS) {
            scratch_free(parts);
            return NULL;
        }
        parts[rank] = (struct window_part){(intptr_t)base, size};
    }
    return parts;
}

static void read_hints(struct mpi_call *call)
{
    MPI_Info hints = HANDLE_FROM(MPI_Info, call_argument(call, ARG_HINTS));
    int is_set = 0;
    if (hints != MPI_INFO_NULL)
        PMPI_Info_get(hints, "no_locks", sizeof call->no_locks - 1, call->no_locks, &is_set);
    if (!is_set)
        call->no_locks[0] = 0;
}

static void report_results(struct mpi_call *call)
{
    switch (call->function->action) {
    case ACTION_INIT:
        world_join();
        types_describe_predefined();
        break;
    case ACTION_SESSION_INIT:
        session_join(call_pointer(call, ARG_HANDLE));
        types_describe_predefined();
        break;
    case ACTION_PCONTROL:
        runtime_control_profile((int)call_argument(call, ARG_CODE));
        break;
    case ACTION_COMPLETE_ALL:
    case ACTION_COMPLETE_ANY:
    case ACTION_COMPLETE_SOME:
        requests_report_completed(call);
        return;
    case ACTION_WINDOW:
        if (call_is(call, TRAIT_SHARED) && mpigrind_wrappers.checks_memory)
            call->window_parts = find_window_parts(call);
        break;
    case ACTION_COMMIT:
        if (call_has(call, ARG_HANDLE))
            type_describe(*(MPI_Datatype *)call_pointer(call, ARG_HANDLE), false, false);
        break;
    case ACTION_CONTENTS:
        types_describe_contents(HANDLE_FROM(MPI_Datatype, call_argument(call, ARG_SENDTYPE)),
                                call_pointer(call, ARG_RECVTYPES));
        break;
    default:
        break;
    }
    const int *has_status = call_pointer(call, ARG_FLAG);
    if (call_pointer(call, ARG_STATUS) && (!has_status || *has_status))
        call->arrival = status_arrival(call_pointer(call, ARG_STATUS));
    if (call_has(call, ARG_GROUP))
        group_describe(HANDLE_FROM(MPI_Group, call_argument(call, ARG_GROUP)));
    if (call_has(call, ARG_HINTS))
        read_hints(call);
    if (call_has(call, ARG_NEW)) {
        report_new_handle(call, ARG_NEW);
        report_new_handle(call, ARG_NEWTOO);
    }
    if (call_has(call, ARG_NEWREQUEST) && mpigrind_wrappers.checks_memory)
        request_make_unique(call);
}

void call_end(struct scope *scope, int result)
{
    struct mpi_call *call = &scope->call;
    for (unsigned offset = 0; call->expected_note && offset < USUAL_NOTE_REACH; offset += PREFETCH_STEP)
        __builtin_prefetch(call->expected_note + offset);
    call->succeeded = result == MPI_SUCCESS;
    call->arrival = (struct arrival){ARRIVED_UNKNOWN, -1, -1, false};
    call->window_parts = NULL;
    call->shares_request = false;
    if (call->succeeded)
        report_results(call);
    runtime_call_end(call);
    side_calls_make(call);
    if (call->window_parts)
        scratch_free(call->window_parts);
    if (scope->many_statuses)
        scratch_free(scope->many_statuses);
    if (scope->moved_paths)
        spawn_free_paths(scope);
}
