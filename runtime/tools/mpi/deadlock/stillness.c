// Follows the threads' sleeps and signal handlers.
//
// Below MPI_THREAD_MULTIPLE no thread may call MPI while another is in a call. At that level, a thread outside MPI is
// harmless only while it sleeps where nothing but another thread of the process can wake it: in a futex wait with no
// time limit, on private memory, in a program with no handler that a timer or another process could set off.
#include "runtime/tools/mpi/deadlock/stillness.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/files.h"
#include "runtime/core/space.h"

enum { LAST_STANDARD_SIGNAL = 31, FIRST_FREE_REALTIME_SIGNAL = 34, LONGEST_THREAD_STATUS = 256 };

static _Atomic uint64_t waking_handlers; // a bit for each signal

// The exceptions report faults and limits, come from the terminal, or are glibc's own. Language runtimes handle them
// in every program, so counting them would leave no threaded job with a proof.
static bool is_sent_to_wake(int number)
{
    static const int exceptions[] = {SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS,
                                     SIGFPE, SIGSEGV, SIGSYS, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (number == exceptions[i])
            return false;
    return number <= LAST_STANDARD_SIGNAL || number >= FIRST_FREE_REALTIME_SIGNAL;
}

static void note_handler(const struct syscall *call)
{
    int number = (int)call->arguments[0];
    uint64_t handler = 0;
    if (!is_sent_to_wake(number) || !call->arguments[1] || !guest_read(&handler, call->arguments[1], sizeof handler))
        return;
    if (handler > (uint64_t)SIG_IGN)
        waking_handlers |= 1ULL << (number - 1);
    else
        waking_handlers &= ~(1ULL << (number - 1));
}

static bool only_a_thread_can_end(const struct syscall *call)
{
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number != SYS_futex || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || call->arguments[3])
        return false;
    // pthread_join() waits with no private flag.
    struct region region;
    return call->arguments[1] & FUTEX_PRIVATE_FLAG || (space_find(call->arguments[0], &region) && !region.shared);
}

static void set_asleep(struct mpi_thread *thread, bool is_asleep)
{
    if ((thread->sleeps & 1) != is_asleep)
        thread->sleeps++;
}

void stillness_syscall_before(struct thread *thread, const struct syscall *call)
{
    set_asleep(mpi_thread_of(thread), !mode_is_mpi(thread->mode) && only_a_thread_can_end(call));
}

void stillness_syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    set_asleep(mpi_thread_of(thread), false);
    if (call->number == SYS_rt_sigaction && !result && !mode_is_mpi(thread->mode))
        note_handler(call);
}

// The count belongs to the call, so a handler that leaves by longjmp is forgotten along with it.
static _Atomic unsigned *interruptions_of(struct mpi_thread *thread)
{
    return thread->frame ? &thread->frame->interruptions : &thread->interruptions;
}

void stillness_interrupt(struct mpi_thread *thread)
{
    ++*interruptions_of(thread);
}

void stillness_resume(struct mpi_thread *thread)
{
    if (*interruptions_of(thread))
        --*interruptions_of(thread);
}

void stillness_signal_entered(struct thread *thread, uint64_t frame)
{
    (void)frame;
    set_asleep(mpi_thread_of(thread), false);
    stillness_interrupt(mpi_thread_of(thread));
}

void stillness_signal_returned(struct thread *thread, uint64_t frame)
{
    (void)frame;
    stillness_resume(mpi_thread_of(thread));
}

// The letter that `ps` shows, or 0.
static char kernel_state(const struct mpi_thread *thread)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread->tid);
    char *status = read_file(path, LONGEST_THREAD_STATUS, NULL);
    const char *name_end = status ? strrchr(status, ')') : NULL;
    char state = (char)(name_end && name_end[1] ? name_end[2] : '\0');
    free(status);
    return state;
}

static bool may_call_mpi(const struct mpi_thread *thread)
{
    return !thread->frame && !thread->belongs_to_library && mpi.world.has_concurrent_calls;
}

static enum obstacle obstacle_of(const struct mpi_thread *thread, bool asks_kernel)
{
    if (thread->frame ? thread->frame->interruptions : thread->belongs_to_library && thread->interruptions)
        return OBSTACLE_HANDLER;
    if (may_call_mpi(thread) && (!(thread->sleeps & 1) || waking_handlers))
        return OBSTACLE_THREAD;
    if (!asks_kernel)
        return OBSTACLE_NONE;
    char state = kernel_state(thread);
    if (state == 't' || state == 'T')
        return OBSTACLE_DEBUGGER;
    return may_call_mpi(thread) && state && state != 'S' ? OBSTACLE_THREAD : OBSTACLE_NONE;
}

static enum obstacle obstacle_of_process(void)
{
    if (tools_are_debugging())
        return OBSTACLE_DEBUGGER;
    if (mpi.has_outside_peers)
        return OBSTACLE_OUTSIDE_PEERS;
    return mpi.has_lost_count ? OBSTACLE_LOST_COUNT : OBSTACLE_NONE;
}

struct stillness stillness_now(bool asks_kernel)
{
    struct stillness now = {.activity = mpi.clock, .obstacle = obstacle_of_process()};
    for (const struct mpi_thread *thread = mpi.threads; thread; thread = thread->next) {
        const struct mpi_frame *frame = thread->frame;
        if (frame && frame->function->action != ACTION_ABORT && (!now.oldest_call || frame->clock < now.oldest_call)) {
            now.oldest_call = frame->clock;
            now.is_interrupted = frame->interruptions;
        }
        if (!now.obstacle)
            now.obstacle = obstacle_of(thread, asks_kernel);
        if (may_call_mpi(thread))
            now.activity += thread->sleeps;
    }
    return now;
}
