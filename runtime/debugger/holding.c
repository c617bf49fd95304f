// Holds the program's threads for GDB. The first thread with something to report has all the others held too. One
// that loses that race keeps its signal or finding, and reports it when it is let go; a breakpoint is just met again.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/older_systems.h"
#include "runtime/core/lock.h"
#include "runtime/core/signals.h"
#include "runtime/core/world.h"
#include "runtime/debugger/internal.h"
#include "runtime/findings/outfiles.h"
#include "runtime/findings/output.h"

DEFINE_THREAD_STATE(struct debugged_thread, debugged_of);

enum { SIGNAL_CHECK_MS = 100, KICK_MS = 2, MOST_KICKS = 2500 };

uint64_t unreported_signals;
long first_finding_to_stop_at;

// Guards the changes of these and of is_parked. Nothing else is taken while it is held.
static struct lock lock = LOCK_INITIALIZER(LOCK_GDB_THREADS);
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static atomic_bool is_connected, awaits_gdb, holds_all, sees_job_end;
static struct stop reason;

static long finding_count;
static bool has_stopped_at_finding;

// ---- Parking

static void arm_poll(struct thread *thread, void *nothing)
{
    (void)nothing;
    if (!thread->engine->safepoint.poll_armed)
        poll_arm(thread->engine);
}

static bool is_to_wait(const struct debugged_thread *self)
{
    return holds_all || self->orders.stays;
}

static bool is_job_end(const siginfo_t *info)
{
    return signal_can_end_job(info->si_signo) && info->si_pid != getpid();
}

// Behind one signal that waits for delivery, the others wait in the kernel.
static bool job_is_ending(const struct engine *engine)
{
    sigset_t queued;
    sigpending(&queued);
    bool is_ending = is_job_end(&engine->signals.pending.info);
    for (int number = 1; number <= SIGTERM; number++)
        is_ending |=
            signal_can_end_job(number) && sigismember(&queued, number) && !(engine->signals.mask & signal_bit(number));
    return is_ending;
}

static void announce_wait(const char *why)
{
    const struct options *options = &process.options;
    char *line = xasprintf("mpigrind: rank %ld is waiting for GDB: %s\n"
                           "  To attach:  mpigrind gdb %s --rank=%ld\n"
                           "  To go on:   mpigrind control %s continue\n",
                           options->rank, why, options->out_dir, options->rank, options->out_dir);
    log_line("%s", line);
    outfiles_tell_user(line, strlen(line));
    free(line);
}

static void wait_until_released(struct thread *thread)
{
    struct debugged_thread *self = debugged_of(thread);
    lock_acquire(&lock);
    self->is_parked = is_to_wait(self);
    while (self->is_parked && (is_connected || awaits_gdb)) {
        if (job_is_ending(thread->engine)) {
            sees_job_end = true;
            if (!is_connected)
                holds_all = awaits_gdb = false;
        }
        struct timespec until = timespec_of_ns(monotonic_ns() + (uint64_t)SIGNAL_CHECK_MS * NS_PER_MS);
        pthread_cond_clockwait(&released, &lock.mutex, CLOCK_MONOTONIC, &until);
    }
    self->is_parked = false;
    lock_release(&lock);
}

// Returns whether `stop`, which may be NULL, is what GDB was told.
static bool park(struct thread *thread, const struct stop *stop)
{
    struct debugged_thread *self = debugged_of(thread);
    lock_acquire(&lock);
    bool reports = stop && !is_to_wait(self) && (is_connected || awaits_gdb);
    if (reports) {
        reason = *stop;
        reason.tid = thread->tid;
        holds_all = true;
    }
    lock_release(&lock);
    if (reports)
        threads_visit(arm_poll, NULL);
    if (reports && !is_connected)
        announce_wait(stop->text);
    world_rest(thread);
    wait_until_released(thread);
    world_wake(thread);
    if (self->orders.dies)
        process_end(thread, (struct ending){.kind = ENDING_SIGNAL, .code = SIGKILL});
    return reports;
}

// GDB takes its own frame off the stack when it hears of the return. If it is gone, that is done here.
static void finish_call(struct thread *thread, const struct guest_call *call, enum call_ending ending)
{
    struct orders *orders = &debugged_of(thread)->orders;
    while (ending == CALL_RETURNED && is_connected && thread->registers.pc == call->return_address)
        if (park(thread, &(struct stop){.reason = STOP_BREAKPOINT}))
            break;
    orders->takes_back_registers |= ending == CALL_ABANDONED || thread->registers.pc == call->return_address;
}

static enum hold_outcome hold(struct thread *thread, const struct stop *stop, bool *is_reported)
{
    struct debugged_thread *self = debugged_of(thread);
    struct held_state before = {.pc = thread->registers.pc, .stack_pointer = thread_stack_pointer(thread)};
    arch_debug_exchange(thread, before.registers, false);
    self->orders.takes_back_registers = false;
    *is_reported = park(thread, stop);

    enum hold_outcome outcome = HOLD_STAYED;
    for (struct guest_call call; !self->orders.takes_back_registers && guest_call_prepare(thread, &before, &call);) {
        finish_call(thread, &call, guest_call_run(thread, &call));
        outcome = HOLD_CALLED;
    }
    if (self->orders.takes_back_registers)
        registers_write(thread, before.registers);
    self->orders.takes_back_registers = false;
    self->leaves = self->orders.steps ? thread->registers.pc : 0;
    if (thread->registers.pc == before.pc)
        return outcome;
    if (self->call && thread_stack_pointer(thread) >= self->call->before->stack_pointer)
        guest_call_end(thread, CALL_UNWOUND);
    return HOLD_MOVED;
}

static enum hold_outcome hold_until_reported(struct thread *thread, const struct stop *stop, bool *is_reported)
{
    enum hold_outcome outcome = HOLD_STAYED;
    *is_reported = false;
    while (!*is_reported && outcome != HOLD_MOVED && (is_connected || awaits_gdb))
        outcome = max_u64(outcome, hold(thread, stop, is_reported));
    return outcome;
}

// ---- What the core calls

// The child of a vfork is another process, on a borrowed thread.
static bool is_debugged(const struct thread *thread)
{
    return debugged_of(thread)->has_started && !thread->engine->task.is_vfork_child;
}

static bool stops_at(const struct thread *thread, uint64_t pc)
{
    const struct debugged_thread *self = debugged_of(thread);
    return breakpoint_is_at(pc) || (self && (self->single_steps || (self->call && pc == self->call->return_address)));
}

static bool arrive(struct thread *thread)
{
    struct debugged_thread *self = debugged_of(thread);
    uint64_t pc = thread->registers.pc;
    if (!is_debugged(thread))
        return true;
    if (self->call && pc == self->call->return_address)
        guest_call_end(thread, CALL_RETURNED);
    bool is_leaving = pc == self->leaves;
    self->leaves = 0;
    if (is_leaving)
        return true;

    const struct orders *orders = &self->orders;
    uint64_t changed = watchpoint_changed(thread);
    bool has_stepped = orders->steps && (pc < orders->range_start || pc >= orders->range_end), is_reported;
    if (!changed && !has_stepped && !breakpoint_is_at(pc))
        return true;
    enum stop_reason why = changed ? STOP_WATCHPOINT : has_stepped ? STOP_STEP : STOP_BREAKPOINT;
    hold(thread, &(struct stop){.reason = why, .detail = changed}, &is_reported);
    return false;
}

static void protect_pause_page(const struct thread *thread, int protection)
{
    mprotect(thread->engine->cache.pause_page, process.page_size, protection);
}

static enum hold_outcome pass(struct thread *thread)
{
    struct debugged_thread *self = debugged_of(thread);
    bool is_reported;
    if (!is_debugged(thread))
        return HOLD_STAYED;
    if (!self->has_finding)
        return is_to_wait(self) ? hold(thread, NULL, &is_reported) : HOLD_STAYED;
    struct stop finding = self->finding;
    self->has_finding = false;
    protect_pause_page(thread, PROT_READ | PROT_WRITE);
    return hold_until_reported(thread, &finding, &is_reported);
}

static void stop_soon(struct thread *thread, const char *why)
{
    struct debugged_thread *self = debugged_of(thread);
    lock_acquire(&lock);
    awaits_gdb = !is_connected;
    lock_release(&lock);
    self->has_finding = has_stopped_at_finding = true;
    self->finding.reason = STOP_FINDING;
    snprintf(self->finding.text, sizeof self->finding.text, "%s", why);
    protect_pause_page(thread, PROT_NONE);
    poll_arm(thread->engine);
}

// Only the first stop waits for a GDB to come, so that the job can end after it has detached.
void holding_finding_shown(struct thread *thread, const char *headline)
{
    if (!debugging || ++finding_count < first_finding_to_stop_at || first_finding_to_stop_at < 0 ||
        (has_stopped_at_finding && !is_connected))
        return;
    if (thread && thread == thread_current() && is_debugged(thread) && !debugged_of(thread)->has_finding &&
        output_holds_rank())
        stop_soon(thread, headline);
}

static bool is_worth_reporting(struct debugged_thread *self, const siginfo_t *info)
{
    int number = info->si_signo;
    if (number == self->expected_signal) {
        self->expected_signal = 0;
        return false;
    }
    bool is_libcs_own = number == KICK_SIGNAL || number == KICK_SIGNAL - 1;
    return is_connected && !is_job_end(info) &&
           (self->orders.steps || !(is_libcs_own || unreported_signals & signal_bit(number)));
}

static void signalled(struct thread *thread)
{
    struct engine *engine = thread->engine;
    struct debugged_thread *self = debugged_of(thread);
    if (!is_debugged(thread))
        return;
    bool is_fault = !engine->signals.pending.info.si_signo || engine->signals.fault.info.si_signo == SIGTRAP;
    siginfo_t *info = is_fault ? &engine->signals.fault.info : &engine->signals.pending.info;
    int number = info->si_signo;
    if (is_worth_reporting(self, info)) {
        bool is_reported;
        // It will come again.
        if (!is_fault)
            engine->signals.fault.info.si_signo = 0;
        self->last_signal = *info;
        self->reported_signal = number;
        hold_until_reported(thread, &(struct stop){.reason = STOP_SIGNAL, .detail = number}, &is_reported);
        self->reported_signal = 0;
        if (is_reported && self->orders.signal != number)
            info->si_signo = 0;
    }
    if (is_fault && self->call && !is_connected)
        guest_call_end(thread, CALL_ABANDONED);
}

static const struct debugging callbacks = {stops_at, arrive, pass, signalled};

// ---- The side of the thread that serves GDB

void holding_connect(void)
{
    world_stop();
    if (!debugging) {
        debugging = &callbacks;
        probes_changed();
    }
    lock_acquire(&lock);
    is_connected = true;
    awaits_gdb = sees_job_end = false;
    lock_release(&lock);
    world_resume();
    holding_request(STOP_ATTACH);
}

void holding_request(enum stop_reason why)
{
    lock_acquire(&lock);
    if (!holds_all)
        reason = (struct stop){.reason = why};
    holds_all = true;
    lock_release(&lock);
}

const struct stop *holding_reason(void)
{
    return holds_all ? &reason : NULL;
}

static bool is_parked(const struct thread *thread)
{
    lock_acquire(&lock);
    bool answer = debugged_of(thread)->is_parked;
    lock_release(&lock);
    return answer;
}

bool holding_is_complete(void)
{
    bool is_complete = true;
    world_stop();
    for (struct thread *thread = world_threads(); thread; thread = thread->next) {
        arm_poll(thread, NULL);
        is_complete &= is_debugged(thread) && (is_parked(thread) || thread->engine->task.in_syscall);
    }
    world_resume();
    return is_complete;
}

bool holding_park(struct thread *thread)
{
    siginfo_t kick = {.si_signo = KICK_SIGNAL, .si_code = SI_QUEUE};
    kick.si_ptr = (void *)debugging;
    for (int kicks = 0; kicks < MOST_KICKS && !is_parked(thread); kicks++) {
        if (thread->engine->task.in_syscall && !(thread->engine->signals.mask & signal_bit(KICK_SIGNAL)))
            syscall(SYS_rt_tgsigqueueinfo, getpid(), thread->tid, KICK_SIGNAL, &kick);
        sleep_ms(KICK_MS);
    }
    return is_parked(thread);
}

static void choose_translation(struct thread *thread)
{
    struct debugged_thread *self = debugged_of(thread);
    bool single_steps = self->orders.steps || watchpoints_exist();
    thread->engine->cache.wants_flush |= single_steps != self->single_steps;
    self->single_steps = single_steps;
}

void holding_release(void)
{
    lock_acquire(&lock);
    holds_all = false;
    for (struct thread *thread = world_threads(); thread; thread = thread->next) {
        struct debugged_thread *self = debugged_of(thread);
        if (self->orders.stays)
            continue;
        if (self->orders.signal && self->orders.signal != self->reported_signal) {
            self->expected_signal = self->orders.signal;
            tgkill(getpid(), thread->tid, self->orders.signal);
        }
        choose_translation(thread);
        self->is_parked = false;
    }
    pthread_cond_broadcast(&released);
    lock_release(&lock);
}

// A trap that the program raised for a debugger has served its purpose.
void holding_disconnect(bool is_orderly)
{
    breakpoints_clear();
    unreported_signals = 0;
    for (struct thread *thread = world_threads(); thread; thread = thread->next) {
        struct debugged_thread *self = debugged_of(thread);
        int signal = is_orderly && self->reported_signal == SIGTRAP ? 0 : self->reported_signal;
        bool was_parked = is_parked(thread);
        self->orders = (struct orders){.signal = was_parked || !self->reported_signal ? signal : self->orders.signal,
                                       .takes_back_registers = was_parked && !is_orderly,
                                       .dies = self->orders.dies};
    }
    holding_release();
    is_connected = false;
}

bool holding_sees_job_end(void)
{
    return sees_job_end;
}

bool debugger_stop_waiting(void)
{
    lock_acquire(&lock);
    bool was_waiting = awaits_gdb;
    if (was_waiting)
        holds_all = awaits_gdb = false;
    pthread_cond_broadcast(&released);
    lock_release(&lock);
    return was_waiting;
}

enum debugger_state debugger_state(void)
{
    if (!is_connected)
        return awaits_gdb ? DEBUGGER_AWAITED : DEBUGGER_ABSENT;
    return holds_all ? DEBUGGER_HOLDS : DEBUGGER_RUNS;
}

// ---- The tool's callbacks

void holding_start(void)
{
    const struct options *options = &process.options;
    first_finding_to_stop_at = options->out_dir && options->allows_gdb ? options->gdb_error : -1;
    if (first_finding_to_stop_at >= 0)
        debugging = &callbacks;
}

void holding_thread_started(struct thread *thread, struct thread *parent)
{
    debugged_of(thread)->has_started = true;
    if (!debugging)
        return;
    choose_translation(thread);
    poll_arm(thread->engine);
    if (!parent && !first_finding_to_stop_at && process.is_first)
        stop_soon(thread, "the program is about to start");
}

void holding_thread_ended(struct thread *thread)
{
    thread->engine->cache.wants_flush |= debugged_of(thread)->single_steps;
    *debugged_of(thread) = (struct debugged_thread){0};
}

void holding_forked(struct thread *thread)
{
    lock_reset(&lock);
    pthread_cond_init(&released, NULL);
    is_connected = awaits_gdb = holds_all = has_stopped_at_finding = false;
    finding_count = 0;
    breakpoints_clear();
    debugged_of(thread)->orders = (struct orders){0};
    choose_translation(thread);
}
