// The guest's signal actions, mask and alternate stack, and the system calls that change them.
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/older_systems.h"
#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"

enum { RESTORER_FLAG = 0x04000000, SMALLEST_SIGNAL_STACK = 2048 };
#define UNCATCHABLE (signal_bit(SIGKILL) | signal_bit(SIGSTOP))

static struct guest_action process_actions[SIGNAL_COUNT + 1];
static struct lock lock = LOCK_INITIALIZER(LOCK_SIGNAL_ACTIONS);

bool signal_is_fatal(int number)
{
    return number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGWINCH && number != SIGTSTP &&
           number != SIGTTIN && number != SIGTTOU;
}

static void set_kernel_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    raw_syscall(SYS_rt_sigaction, number, (long)action, (long)old, sizeof action->mask, 0, 0);
}

// A fatal signal is caught too, so that the results are written before the process ends.
void signal_install(const struct guest_action *actions, int number)
{
    const uint64_t kept_flags = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
    const struct kernel_action *wanted = &actions[number].action;
    struct kernel_action action = {
        .handler = (uint64_t)signal_handler,
        .flags = (wanted->flags & kept_flags) | SA_SIGINFO | SA_ONSTACK | RESTORER_FLAG,
        .restorer = (uint64_t)arch_signal_restorer,
        .mask = UINT64_MAX,
    };
    bool is_harmless = wanted->handler == (uint64_t)SIG_IGN || (!wanted->handler && !signal_is_fatal(number));
    if (is_harmless && !(signal_bit(number) & RUNTIME_SIGNALS))
        action.handler = wanted->handler;
    set_kernel_action(number, &action, NULL);
}

static void *do_nothing(void *argument)
{
    return argument;
}

void signals_start(struct thread *thread)
{
    struct engine *engine = thread->engine;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&engine->signals.mask, sizeof engine->signals.mask, 0, 0);
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        set_kernel_action(number, NULL, &process_actions[number].action);
    // The host's libc installs handlers of its own along with its first thread, so that has to come before ours.
    pthread_t first;
    if (!pthread_create(&first, NULL, do_nothing, NULL))
        pthread_join(first, NULL);
    engine->signals.actions = process_actions;
    signal_stack_start(thread);
    signals_block_all();
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (!(signal_bit(number) & UNCATCHABLE))
            signal_install(process_actions, number);
}

void signals_hand_over(struct thread *thread)
{
    struct engine *engine = thread->engine;
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        bool is_ignored = engine->signals.actions[number].action.handler == (uint64_t)SIG_IGN;
        if (is_ignored && signal_bit(number) & RUNTIME_SIGNALS)
            set_kernel_action(number, &(struct kernel_action){.handler = (uint64_t)SIG_IGN}, NULL);
    }
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&engine->signals.mask, 0, sizeof engine->signals.mask, 0, 0);
}

void signals_take_back(struct thread *thread)
{
    const uint64_t runtime_signals = RUNTIME_SIGNALS;
    signal_install(thread->engine->signals.actions, SIGSEGV);
    signal_install(thread->engine->signals.actions, SIGBUS);
    raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&runtime_signals, 0, sizeof runtime_signals, 0, 0);
}

long guest_sigaction(struct thread *thread, int number, uint64_t action, uint64_t old_action, uint64_t mask_size)
{
    struct guest_action wanted = {.mode = mode_is_mpi(thread->mode) ? MODE_LIBRARY : MODE_PROGRAM};
    if (mask_size != sizeof wanted.action.mask)
        return -EINVAL;
    if (action && !guest_read(&wanted.action, action, sizeof wanted.action))
        return -EFAULT;
    if (number < 1 || number > SIGNAL_COUNT || (action && signal_bit(number) & UNCATCHABLE))
        return -EINVAL;
    struct guest_action *actions = thread->engine->signals.actions;
    lock_acquire(&lock);
    struct kernel_action old = actions[number].action;
    if (action) {
        wanted.action.mask &= ~UNCATCHABLE;
        wanted.action.flags &= UINT32_MAX;
        actions[number] = wanted;
        signal_install(actions, number);
    }
    lock_release(&lock);
    return !old_action || guest_write(old_action, &old, sizeof old) ? 0 : -EFAULT;
}

long signals_change_mask(struct engine *engine, uint64_t mask)
{
    uint64_t kernel_mask = mask & ~RUNTIME_SIGNALS;
    const uint64_t arguments[6] = {SIG_SETMASK, (uint64_t)&kernel_mask, 0, sizeof kernel_mask};
    engine->task.in_syscall = true;
    long result = interruptible_syscall(&engine->signals.pending.info.si_signo, SYS_rt_sigprocmask, arguments);
    engine->task.in_syscall = false;
    if (result)
        return result;
    engine->signals.mask = mask & ~UNCATCHABLE;
    uint64_t released = engine->signals.held & ~mask;
    if (released && !engine->signals.pending.info.si_signo) {
        int number = __builtin_ctzll(released) + 1;
        engine->signals.held &= ~signal_bit(number);
        raw_syscall(SYS_tgkill, getpid(), gettid(), number, 0, 0, 0);
    }
    return 0;
}

long guest_sigprocmask(struct thread *thread, int how, uint64_t mask, uint64_t old_mask, uint64_t mask_size)
{
    uint64_t old = thread->engine->signals.mask, given = 0;
    if (mask_size != sizeof old)
        return -EINVAL;
    if (mask && !guest_read(&given, mask, sizeof given))
        return -EFAULT;
    if (mask && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
        return -EINVAL;
    uint64_t wanted = how == SIG_BLOCK ? old | given : how == SIG_UNBLOCK ? old & ~given : given;
    if (mask && wanted != old && signals_change_mask(thread->engine, wanted) == SYSCALL_RESTART)
        return SYSCALL_RESTART;
    return !old_mask || guest_write(old_mask, &old, sizeof old) ? 0 : -EFAULT;
}

stack_t signal_stack_at(const struct engine *engine, uint64_t stack_pointer)
{
    stack_t stack = engine->signals.guest_stack;
    if (stack_pointer - 1 - (uint64_t)stack.ss_sp < stack.ss_size && !(stack.ss_flags & SIGNAL_STACK_DISARMS))
        stack.ss_flags |= SS_ONSTACK;
    return stack;
}

long guest_sigaltstack(struct thread *thread, uint64_t stack, uint64_t old_stack)
{
    stack_t old = signal_stack_at(thread->engine, thread_stack_pointer(thread)), wanted;
    if (stack) {
        if (!guest_read(&wanted, stack, sizeof wanted))
            return -EFAULT;
        int kind = wanted.ss_flags & ~SIGNAL_STACK_DISARMS;
        if (old.ss_flags & SS_ONSTACK)
            return -EPERM;
        if (kind && kind != SS_DISABLE && kind != SS_ONSTACK)
            return -EINVAL;
        if (kind != SS_DISABLE && wanted.ss_size < SMALLEST_SIGNAL_STACK)
            return -ENOMEM;
        wanted.ss_flags &= ~SS_ONSTACK;
        thread->engine->signals.guest_stack = kind == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : wanted;
    }
    return !old_stack || guest_write(old_stack, &old, sizeof old) ? 0 : -EFAULT;
}
