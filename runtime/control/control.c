// The service thread, and what a rank does for the others as it ends. Only a process whose counts are kept has the
// thread: the rank's main one, or one that calls MPI_Init.
#include "runtime/control/control.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/older_systems.h"
#include "common/run_directory/failure.h"
#include "common/run_directory/members.h"
#include "runtime/control/internal.h"
#include "runtime/core/probes.h"
#include "runtime/debugger/debugger.h"
#include "runtime/findings/output.h"
#include "runtime/services/doorbell/doorbell.h"

enum {
    TICK_MS = DOORBELL_POLL_MS / 2,
    SERVICE_STACK_SIZE = 2 << 20,
    SETTLING_MS = 1000, // a wrapper script has usually started the real program by then
};

// A guest thread may wait for the service thread to end only while that is not waiting for the world to stop.
enum service_state { SERVICE_ABSENT, SERVICE_CHANGING, SERVICE_IDLE, SERVICE_BUSY };

static const struct options *const options = &process.options;
static _Atomic enum service_state state;
static pthread_t service;
static pid_t own_pid, service_tid;
static sem_t wake;
static atomic_bool is_in_job, wants_checkpoint;
static bool was_in_job, has_saved_for_failure;
static uint64_t born_ms, last_checkpoint_ms, rings_heard;
static bool has_listened, shares_doorbell;
static __thread bool has_paused_service;

static bool change_state(enum service_state from, enum service_state to)
{
    return atomic_compare_exchange_strong(&state, &from, to);
}

static void save_counts(void)
{
    world_stop();
    checkpoint_write();
    world_resume();
}

static uint64_t next_checkpoint_ms(void)
{
    bool has_any = options->checkpoint_interval && options_count_calls(options);
    return has_any ? last_checkpoint_ms + options->checkpoint_interval * 1000ULL : UINT64_MAX;
}

static void nap(void)
{
    struct timespec until = timespec_of_ns(monotonic_ns() + (uint64_t)TICK_MS * NS_PER_MS);
    sem_clockwait(&wake, CLOCK_MONOTONIC, &until);
}

static void *serve(void *nothing)
{
    service_tid = gettid();
    for (nap(); change_state(SERVICE_IDLE, SERVICE_BUSY); nap()) {
        if (options->world_size > 1 && !shares_doorbell && monotonic_ms() - born_ms >= SETTLING_MS) {
            // It opens files, which must not take a descriptor that the guest counts on getting.
            world_stop();
            doorbell_share();
            world_resume();
            shares_doorbell = true;
        }
        uint64_t rings = doorbell_rings();
        bool has_rung = rings > rings_heard;
        rings_heard = max_u64(rings_heard, rings);
        bool is_failing = has_rung && is_in_job && !has_saved_for_failure && failure_is_announced(options->out_dir);
        uint64_t started_ms = monotonic_ms();
        if (atomic_exchange(&wants_checkpoint, false) || is_failing || started_ms >= next_checkpoint_ms()) {
            save_counts();
            // A checkpoint that takes as long as the interval must still leave the program time to run.
            uint64_t now_ms = monotonic_ms();
            last_checkpoint_ms = now_ms - started_ms > options->checkpoint_interval * 500ULL ? now_ms : started_ms;
        }
        if (is_failing) {
            has_saved_for_failure = true;
            failure_acknowledge(options->out_dir, options->rank);
        }
        if (has_rung)
            requests_serve();
        lease_serve();
        caches_trim();
        TOOLS_CALL(tick, TICK_MS);
        state = SERVICE_IDLE;
    }
    return nothing;
}

static void start_service(void)
{
    if (!options->out_dir || !change_state(SERVICE_ABSENT, SERVICE_IDLE))
        return;
    if (!has_listened && doorbell_start())
        requests_skip();
    has_listened = true;
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); // see mapped_file.h
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SERVICE_STACK_SIZE);
    lease_take();
    // The new thread inherits the mask. libc would not put back the signals that it keeps for itself.
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&service, &attributes, serve, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(uint64_t));
    if (error) {
        lease_forget();
        state = SERVICE_ABSENT;
        log_note_once(NOTE_REMARK, "checkpoints", 0,
                      "no service thread could be started, so there are no checkpoints or live control");
    }
    pthread_attr_destroy(&attributes);
}

// Returns false if there was none to stop.
static bool stop_service(void)
{
    while (!change_state(SERVICE_IDLE, SERVICE_CHANGING)) {
        if (state != SERVICE_BUSY && state != SERVICE_IDLE)
            return false;
        world_stop();
        world_resume();
    }
    sem_post(&wake);
    pthread_join(service, NULL);
    // The kernel still counts a thread for a moment after it can be joined.
    for (int try = 0; try < 1000 && !tgkill(own_pid, service_tid, 0); try++)
        usleep(100);
    state = SERVICE_ABSENT;
    return true;
}

// The kernel refuses some of these to a process with two threads, and applies the rest to the calling thread alone.
// So the service thread ends first, and a new one inherits the changed identity from the calling thread.
static bool changes_identity(long number)
{
    return number == SYS_unshare || number == SYS_setns || number == SYS_setuid || number == SYS_setreuid ||
           number == SYS_setresuid || number == SYS_setgid || number == SYS_setregid || number == SYS_setresgid ||
           number == SYS_setgroups || number == SYS_capset;
}

static void syscall_before(struct thread *thread, const struct syscall *call)
{
    (void)thread;
    // The child of a vfork sees its parent's state.
    if (changes_identity(call->number) && getpid() == own_pid)
        has_paused_service |= stop_service();
}

static void syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    (void)thread, (void)call, (void)result;
    if (has_paused_service)
        start_service();
    has_paused_service = false;
}

static void job_changed(bool is_in)
{
    if (!options->out_dir)
        return;
    was_in_job |= is_in && options->world_size > 1;
    is_in_job = is_in && was_in_job;
    if (is_in)
        start_service();
}

static void wait_for_others(void)
{
    failure_warn_others(options->out_dir, options->rank, options->world_size);
}

// Has the mpigrind beside this rank, if there is one, print the summary. On a full disk that never begins.
static void await_summary(void)
{
    if (options->supervisor && failure_is_announced(options->out_dir) &&
        !kill((pid_t)options->supervisor, SUMMARY_SIGNAL) &&
        summary_mark_await(options->out_dir, MARK_SUMMARY_BEGUN, FAILURE_WAIT_MS))
        summary_mark_await(options->out_dir, MARK_SUMMARY_DONE, SUMMARY_LIMIT_MS);
}

// Checkpoints this rank, has the others do the same, and waits a bounded time for them and for the summary.
static void aborting(void)
{
    if (!options->out_dir)
        return;
    save_counts();
    if (atomic_exchange(&is_in_job, false) || (options->world_size == 1 && options->supervisor))
        wait_for_others();
    await_summary();
}

static void asked_to_end(void)
{
    wants_checkpoint = options_count_calls(options);
    sem_post(&wake);
}

static void start(void)
{
    own_pid = getpid();
    sem_init(&wake, 0, 0);
    born_ms = last_checkpoint_ms = monotonic_ms();
}

static void thread_started(struct thread *thread, struct thread *parent)
{
    (void)thread;
    if (!parent && output_holds_rank())
        start_service();
}

static void forked(struct thread *thread)
{
    (void)thread;
    state = SERVICE_ABSENT;
    lease_forget();
    is_in_job = was_in_job = has_saved_for_failure = has_listened = false;
    start();
}

static void finish(struct thread *thread, const struct ending *ending)
{
    (void)thread;
    // After a deadlock the ranks wait for each other anyway.
    if (!was_in_job || ending->kind == ENDING_EXEC || ending->kind == ENDING_ABORTED)
        return;
    if (is_in_job)
        wait_for_others();
    else
        failure_acknowledge(options->out_dir, options->rank);
}

const struct tool control_tool = {
    .stage = STAGE_OUTSIDE,
    .after = &debugger_tool,
    .start = start,
    .finish = finish,
    .forked = forked,
    .asked_to_end = asked_to_end,
    .thread_started = thread_started,
    .syscall_before = syscall_before,
    .syscall_after = syscall_after,
    .job_changed = job_changed,
    .aborting = aborting,
};
