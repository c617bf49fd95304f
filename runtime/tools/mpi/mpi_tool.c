// The tool's callbacks.
#include "runtime/tools/mpi/mpi_tool.h"

#include <stdlib.h>

#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/calls.h"
#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/deadlock/blocked.h"
#include "runtime/tools/mpi/deadlock/stillness.h"
#include "runtime/tools/mpi/deadlock/watchdog.h"
#include "runtime/tools/mpi/deadlock/wording.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/libraries.h"
#include "runtime/tools/mpi/misuse/fatal.h"
#include "runtime/tools/mpi/misuse/lifecycle.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/stopwatch.h"
#include "runtime/tools/mpi/traffic.h"
#include "runtime/tools/mpi/waits/clock.h"

DEFINE_THREAD_STATE(struct mpi_thread, mpi_thread_of);

struct mpi_state mpi = {.lock = RECURSIVE_LOCK_INITIALIZER(LOCK_MPI)};
static bool is_forked_copy;

// With its peer.
static char *describe_call(const struct thread *thread)
{
    const struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (!frame || !mode_is_mpi(thread->mode))
        return NULL;
    lock_acquire(&mpi.lock);
    struct statement statement = {0};
    blocked_state_call(&statement, frame);
    lock_release(&mpi.lock);
    char *call = wording_of_call(&statement, 0);
    statement_clear(&statement);
    return call;
}

static bool is_library_thread(const struct thread *thread)
{
    return mpi_thread_of(thread)->belongs_to_library;
}

static void start(void)
{
    stopwatch_start();
    mpi.checks_memory = options_check_memory(&process.options);
    if (mpi.checks_memory)
        memcheck_pending_owner = pending_posted_at;
}

static void write_counts(void)
{
    traffic_write();
    clock_write();
}

static void finish(struct thread *thread, const struct ending *ending)
{
    lock_acquire(&mpi.lock);
    if (!is_forked_copy)
        exchange_report_held();
    if (!is_forked_copy && !fatal_report_ending(thread, ending))
        lifecycle_check_ending(thread, ending);
    if (ending->kind == ENDING_EXIT && !is_forked_copy)
        calls_report_late_leaks(thread);
    // A call that the end cut short has taken time too.
    for (const struct mpi_thread *other = mpi.threads; other; other = other->next)
        if (other->frame && other->frame->traffic && ending->kind != ENDING_EXEC)
            other->frame->traffic->wall_ns += stopwatch_since(other->frame->start_ns);
    write_counts();
    traffic_zero();
    clock_zero();
    deadlock_stop_watching();
    lock_release(&mpi.lock);
}

// A rank that hangs in a call still makes the findings that the call holds, and that its peers' notes lead to.
static void tick(unsigned period_ms)
{
    lock_acquire(&mpi.lock);
    bool has_work = misuse_age_held(period_ms) || channel_has_notes();
    lock_release(&mpi.lock);
    if (!has_work)
        return;
    world_stop(); // so that no thread forks while the log is locked
    lock_acquire(&mpi.lock);
    exchange_read();
    misuse_report_overdue();
    lock_release(&mpi.lock);
    world_resume();
}

static void forked(struct thread *thread)
{
    // The watchdog may have held it.
    mpi.lock = (struct lock)RECURSIVE_LOCK_INITIALIZER(LOCK_MPI);
    mpi.threads = mpi_thread_of(thread);
    mpi_thread_of(thread)->next = NULL;
    is_forked_copy = mpi.world.size != 0;
    channel_shut();
    clock_zero();
    traffic_zero();
}

static void syscall_before(struct thread *thread, const struct syscall *call)
{
    fatal_syscall_before(thread, call);
    stillness_syscall_before(thread, call);
}

static void thread_started(struct thread *thread, struct thread *parent)
{
    mpi_thread_of(thread)->tid = thread->tid;
    mpi_thread_of(thread)->belongs_to_library = parent && mode_is_mpi(parent->mode);
    lock_acquire(&mpi.lock);
    mpi_thread_of(thread)->next = mpi.threads;
    mpi.threads = mpi_thread_of(thread);
    lock_release(&mpi.lock);
}

static void thread_ended(struct thread *thread)
{
    struct mpi_thread *own = mpi_thread_of(thread), **link = &mpi.threads;
    lock_acquire(&mpi.lock);
    calls_unwind(thread, UINT64_MAX);
    while (*link != own)
        link = &(*link)->next;
    *link = own->next;
    mpi.clock++;
    lock_release(&mpi.lock);
    while (own->spare_frames) {
        struct mpi_frame *frame = own->spare_frames;
        own->spare_frames = frame->outer;
        free(frame->handles.items);
        free(frame->unsettled.items);
        free(frame);
    }
    *own = (struct mpi_thread){0};
}

const struct tool mpi_tool = {
    .is_wanted = options_count_calls,
    .needs = {&call_stack_tool},
    .after = &memcheck_tool,
    .start = start,
    .finish = finish,
    .checkpoint = write_counts,
    .tick = tick,
    .forked = forked,
    .thread_started = thread_started,
    .thread_ended = thread_ended,
    .module_loaded = libraries_loaded,
    .module_unloaded = libraries_unloaded,
    .syscall_before = syscall_before,
    .syscall_after = stillness_syscall_after,
    .asked_to_end = lifecycle_asked_to_end,
    .mpi_entered = entry_note,
    .signal_entered = stillness_signal_entered,
    .signal_returned = stillness_signal_returned,
    .describe_call = describe_call,
    .is_library_thread = is_library_thread,
};
