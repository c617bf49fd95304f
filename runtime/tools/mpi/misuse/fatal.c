// Notices that the library is about to end the job, and says why.
//
// The launcher may kill every rank as soon as it hears of the abort, so the finding must be made before that. The
// program's error handlers stay as they are, and the library's own functions are watched instead:
//
// - Open MPI has a function for each fatal handler.
// - MPICH has one function for all handlers. An error is fatal if the library goes on to write to stderr, in the same
//   call and with no callback in between.
// - With any library, a process that exits, faults or aborts inside a call was ended by that call.
#include "runtime/tools/mpi/misuse/fatal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compare.h"
#include "common/older_systems.h"
#include "common/run_directory/failure.h"
#include "runtime/core/hook.h"
#include "runtime/core/space.h"
#include "runtime/findings/output.h"
#include "runtime/tools/mpi/calls.h"
#include "runtime/tools/mpi/exchange/agreement.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/receives.h"
#include "runtime/tools/mpi/libraries.h"
#include "runtime/tools/mpi/misuse/arguments.h"
#include "runtime/tools/mpi/misuse/lifecycle.h"
#include "runtime/tools/mpi/requests.h"

// MPICH keeps the class in the low bits of a code, unless the program has added that code.
enum { MPICH_CLASS_MASK = 0x7f, MPICH_ADDED_CODE = 1 << 30 };

static const struct error_class *error_classes;
static bool has_mpich_codes;
static bool is_job_ending;                           // through MPI_Abort or a call that has been reported
static const struct thread *_Atomic aborting_thread; // it has sent itself SIGABRT from inside the library

struct failure {
    struct thread *thread;
    struct mpi_frame *frame; // NULL if a binding failed before it reached the C function
    const struct mpi_function *function;
    const char *error_class;           // or NULL
    const struct operation *operation; // the one that failed, or NULL
    char outcome[100];                 // "The library ended the job with MPI_ERR_RANK"
};

static const char *class_of(int code)
{
    int value = has_mpich_codes && !(code & MPICH_ADDED_CODE) ? code & MPICH_CLASS_MASK : code;
    const struct error_class *entry = error_classes;
    while (entry->name && entry->value != value)
        entry++;
    return entry->name;
}

static bool is_class(const char *error_class, const char *name)
{
    return error_class && equal(error_class, name);
}

// A call that completes several requests has each one's error in its status.
static void blame_request_by_status(struct failure *failure)
{
    const struct mpi_call *call = failure->frame->call;
    int64_t count = (int64_t)failure->frame->handles.count;
    int32_t code, finished;
    if (call_has(call, ARG_OUTCOUNT))
        count = guest_read(&finished, call_argument(call, ARG_OUTCOUNT), sizeof finished) ? finished : 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t status = call_argument(call, ARG_STATUS) + i * call_width(call, ARG_STATUS);
        if (!guest_read(&code, status + mpi.constants.status_error_offset, sizeof code))
            return;
        if (!code || is_class(class_of(code), "MPI_ERR_PENDING"))
            continue;
        int64_t index = i;
        call_read(call, ARG_INDICES, i, &index);
        failure->operation = requests_operation(failure->frame, index);
        if (is_class(failure->error_class, "MPI_ERR_IN_STATUS"))
            failure->error_class = class_of(code);
        return;
    }
}

static void blame_request(struct failure *failure)
{
    const struct mpi_frame *frame = failure->frame;
    enum mpi_action action = frame->function->action;
    int64_t index = 0;
    if (action == ACTION_COMPLETE_ANY)
        failure->operation = call_read(frame->call, ARG_INDICES, 0, &index) ? requests_operation(frame, index) : NULL;
    else if (action == ACTION_COMPLETE_ALL && !call_has(frame->call, ARG_LENGTH))
        failure->operation = requests_operation(frame, 0);
    else if (action == ACTION_COMPLETE_ALL || action == ACTION_COMPLETE_SOME)
        blame_request_by_status(failure);
}

static void report_truncation(const struct failure *failure)
{
    const struct operation *operation = failure->operation;
    stack_id here = call_stack_capture(failure->thread, 0, 0);
    struct finding finding = {.kind = FINDING_MPI_TYPE_MISMATCH, .stack = here};
    if (operation && operation->posted_at)
        finding.stack = operation->posted_at;
    if (operation && receives_report_truncation(operation, finding.stack, failure->outcome))
        return;
    char *text;
    if (!operation) {
        text = xasprintf("A message is longer than a receive that %s completes\n%s", failure->function->name,
                         failure->outcome);
    } else if (operation->is_collective) {
        finding.kind = FINDING_MPI_COLLECTIVE_MISMATCH;
        text = xasprintf("Another rank sends more in %s than this one receives\n%s", operation->function->name,
                         failure->outcome);
    } else {
        text = xasprintf("The message is longer than the %lu bytes that %s has room for\n%s", operation->bytes_received,
                         operation->function->name, failure->outcome);
    }
    misuse_report_text(failure->thread, finding, text);
}

// When one rank fails, calls on the others may fail for want of their peer.
static bool has_another_rank_failed(void)
{
    return process.options.out_dir && failure_is_announced(process.options.out_dir);
}

static void report_by_class(const struct failure *failure, bool blames_argument)
{
    const char *name = failure->function->name;
    if (is_class(failure->error_class, "MPI_ERR_RMA_SYNC"))
        misuse_report(failure->thread, FINDING_MPI_RMA_EPOCH, 0, "%s does not fit the window's epochs\n%s", name,
                      failure->outcome);
    else if (is_class(failure->error_class, "MPI_ERR_RMA_RANGE"))
        misuse_report(failure->thread, FINDING_MPI_BUFFER_OVERRUN, 0, "%s reaches outside the target's window\n%s",
                      name, failure->outcome);
    else if (blames_argument)
        misuse_report(failure->thread, FINDING_MPI_INVALID_ARGUMENT, 0, "An argument of %s is invalid\n%s", name,
                      failure->outcome);
    else if (!has_another_rank_failed())
        misuse_report(failure->thread, FINDING_MPI_CALL_FAILED, 0, "%s failed\n%s", name, failure->outcome);
}

static void report(const struct failure *failure)
{
    struct mpi_frame *frame = failure->frame;
    enum mpi_action action = failure->function->action;
    bool is_truncated = is_class(failure->error_class, "MPI_ERR_TRUNCATE");
    bool packs = action == ACTION_PACK || action == ACTION_UNPACK;
    // The class is the program's own choice, or says only that the attached buffer is full.
    bool is_class_telling = action != ACTION_RAISE && !(failure->function->traits & TRAIT_BUFFERED &&
                                                        is_class(failure->error_class, "MPI_ERR_BUFFER"));
    const char *error_class = is_class_telling ? failure->error_class : NULL;

    if (!(frame && frame->held) && lifecycle_explain(failure->thread, failure->function, failure->error_class))
        return;
    exchange_read();
    if (failure->operation && agreement_has_failed(failure->operation) && !(frame && frame->held))
        return;
    if (is_truncated && is_class_telling && !packs) {
        report_truncation(failure);
        return;
    }
    bool blames_argument = frame && !frame->has_bad_argument ? arguments_explain(frame, error_class)
                                                             : error_class_blames_argument(error_class);
    if (frame && frame->held)
        misuse_report_held(frame, failure->outcome);
    else if (!frame || !frame->has_bad_argument)
        report_by_class(failure, blames_argument || (is_truncated && packs));
}

// Returns false if the thread is in no call of the program's.
static bool find_call(struct thread *thread, struct failure *failure)
{
    calls_unwind(thread, thread_stack_pointer(thread));
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    *failure = (struct failure){.thread = thread,
                                .frame = frame,
                                .function = frame ? frame->function : wrapped_function(call_stack_function(thread, 0)),
                                .operation = frame ? frame->operation : NULL};
    return failure->function && failure->function->real;
}

// `code` is 0 if the library gives none. Host context, with no lock.
static void end_job(struct thread *thread, int code)
{
    struct failure failure;
    lock_acquire(&mpi.lock);
    bool is_news = !is_job_ending && find_call(thread, &failure);
    if (is_news) {
        is_job_ending = true;
        failure.error_class = code ? class_of(code) : NULL;
        if (failure.frame && failure.error_class && !error_class_blames_argument(failure.error_class))
            blame_request(&failure);
        char error[40] = "an error", line[100];
        if (failure.error_class)
            snprintf(error, sizeof error, "%s", failure.error_class);
        else if (code)
            snprintf(error, sizeof error, "error code %d", code);
        snprintf(failure.outcome, sizeof failure.outcome, "The library ended the job with %s", error);
        report(&failure);
        snprintf(line, sizeof line, "%s in %s", error, failure.function->name);
        record_failure(call_stack_capture(thread, 0, 0), line);
    }
    lock_release(&mpi.lock);
    if (is_news)
        TOOLS_CALL(aborting);
}

// Its arguments are those of any error handler. Outside MPI_Init and MPI_Finalize it gets no code.
static enum hook_action on_fatal_handler(struct thread *thread, void *nothing)
{
    (void)nothing;
    if (!hook_is_in_host_context(thread))
        return HOOK_AGAIN_IN_HOST;
    int code;
    end_job(thread, hook_argument(thread, 1) && guest_read(&code, hook_argument(thread, 1), sizeof code) ? code : 0);
    return HOOK_RUN;
}

// Its arguments are the object, the function's name and the code.
static enum hook_action on_error_raised(struct thread *thread, void *nothing)
{
    (void)nothing;
    if (mpi_thread_of(thread)->frame)
        mpi_thread_of(thread)->frame->raised_code = (int)hook_argument(thread, 2);
    return HOOK_RUN;
}

void fatal_raise_begin(struct mpi_frame *frame)
{
    if (has_mpich_codes)
        frame->raised_code = (int)call_argument(frame->call, ARG_CODE);
}

void fatal_syscall_before(struct thread *thread, const struct syscall *call)
{
    const struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (frame && frame->raised_code && mode_is_mpi(thread->mode) &&
        (call->number == SYS_write || call->number == SYS_writev) && (int)call->arguments[0] == STDERR_FILENO)
        end_job(thread, frame->raised_code);
    if (frame && mode_is_mpi(thread->mode) && call->number == SYS_tgkill && (int)call->arguments[1] == thread->tid &&
        (int)call->arguments[2] == SIGABRT)
        aborting_thread = thread;
}

void fatal_watch(const struct module *library, const struct error_class *classes)
{
    static const struct {
        const char *name;
        hook_function hook;
    } watched[] = {
        {"ompi_mpi_errors_are_fatal_comm_handler", on_fatal_handler},
        {"ompi_mpi_errors_are_fatal_win_handler", on_fatal_handler},
        {"ompi_mpi_errors_are_fatal_file_handler", on_fatal_handler},
        {"ompi_mpi_errors_are_fatal_instance_handler", on_fatal_handler},
        {"ompi_mpi_errors_abort_comm_handler", on_fatal_handler},
        {"ompi_mpi_errors_abort_win_handler", on_fatal_handler},
        {"ompi_mpi_errors_abort_file_handler", on_fatal_handler},
        {"MPIR_Err_return_comm", on_error_raised},
        {"MPIR_Err_return_win", on_error_raised},
    };
    error_classes = classes;
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        struct symbol symbol;
        if (!module_find_symbol(library, watched[i].name, &symbol))
            continue;
        hook_add(symbol.address, HOOK_IN_ALL_MODES, watched[i].hook, NULL);
        has_mpich_codes |= watched[i].hook == on_error_raised;
    }
}

void fatal_note_abort(void)
{
    is_job_ending = true;
}

// Libraries catch a fault to print a backtrace, and then raise it again, so one handler may be running. SIGABRT
// counts only if it comes from abort(), since users send it to get a core file.
static bool is_caused_by_call(const struct thread *thread, const struct ending *ending)
{
    const struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (!frame || !mode_is_mpi(thread->mode))
        return false;
    if (ending->kind == ENDING_EXIT)
        return !frame->interruptions;
    return ending->kind == ENDING_SIGNAL && frame->interruptions <= 1 &&
           (ending->code == SIGSEGV || ending->code == SIGBUS || ending->code == SIGFPE ||
            (ending->code == SIGABRT && thread == aborting_thread));
}

bool fatal_report_ending(struct thread *thread, const struct ending *ending)
{
    if (!is_job_ending && is_caused_by_call(thread, ending)) {
        struct mpi_frame *frame = mpi_thread_of(thread)->frame;
        struct failure failure = {.thread = thread, .frame = frame, .function = frame->function};
        if (ending->kind == ENDING_EXIT)
            snprintf(failure.outcome, sizeof failure.outcome, "The library exited with status %d", ending->code);
        else
            snprintf(failure.outcome, sizeof failure.outcome, "The library crashed with SIG%s",
                     sigabbrev_np(ending->code));
        is_job_ending = true;
        report(&failure);
        // MPICH asserts that no window is left.
        if (frame->function->action == ACTION_FINALIZE)
            handles_report_leaks(thread, HANDLE_WIN);
    }
    for (const struct mpi_thread *other = mpi.threads; other; other = other->next)
        if (other->frame && other->frame->held && !other->frame->interruptions)
            misuse_report_held(other->frame, "The call never returned");
    return is_job_ending;
}
