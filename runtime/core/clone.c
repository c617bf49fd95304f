// New threads and processes, and the end of a thread. A guest thread is a host pthread, so what the kernel would do
// with the guest's thread ids and robust futexes is done here.
#include <errno.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/older_systems.h"
#include "runtime/core/code_writers.h"
#include "runtime/core/guest_mappings.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"
#include "runtime/core/system_calls.h"
#include "runtime/core/world.h"

// libdw puts large arrays on the stack.
enum { HOST_STACK_SIZE = 2 << 20 };

struct birth {
    struct clone_args request; // with `stack` as the new stack pointer
    struct thread *parent, *child;
    sem_t has_started;
    int tid;
};

static void store_tid(uint64_t address, int tid)
{
    if (guest_write(address, &tid, sizeof tid))
        TOOLS_CALL(memory_written, address, sizeof tid);
}

static void wake_one(uint64_t futex)
{
    raw_syscall(SYS_futex, (long)futex, FUTEX_WAKE, 1, 0, 0, 0);
}

static void become_child(struct thread *child, const struct clone_args *request)
{
    if (request->stack)
        child->registers.gpr[ARCH_STACK_POINTER] = request->stack;
    if (request->flags & CLONE_SETTLS)
        child->registers.thread_pointer = request->tls;
    if (request->flags & CLONE_CHILD_SETTID)
        store_tid(request->child_tid, child->tid);
    child->engine->task.clear_tid = request->flags & CLONE_CHILD_CLEARTID ? request->child_tid : 0;
}

static void release_futex(uint64_t address, int tid)
{
    uint32_t value = 0;
    if (!guest_read(&value, address, sizeof value) || (value & FUTEX_TID_MASK) != (uint32_t)tid)
        return;
    __atomic_fetch_xor((uint32_t *)address, tid | (value & FUTEX_OWNER_DIED ? 0 : FUTEX_OWNER_DIED), __ATOMIC_SEQ_CST);
    wake_one(address);
}

// By the time the host thread ends, the guest may have reused the list's memory.
static void release_robust_futexes(const struct thread *thread)
{
    uint64_t list = thread->engine->task.robust_list;
    struct robust_list_head head;
    if (!list || !guest_read(&head, list, sizeof head))
        return;
    uint64_t entry = (uint64_t)head.list.next, next = 0;
    for (unsigned seen = 0; (entry &= ~1ULL) != list && seen < ROBUST_LIST_LIMIT; seen++, entry = next) {
        if (!guest_read(&next, entry, sizeof next))
            break;
        release_futex(entry + head.futex_offset, thread->tid);
    }
    raw_syscall(SYS_set_robust_list, 0, sizeof head, 0, 0, 0, 0);
}

static void say_farewell(struct thread *thread)
{
    uint64_t clear_tid = thread->engine->task.clear_tid;
    if (probes.calls)
        trace_drain(thread);
    probes_harvest(thread);
    TOOLS_CALL(thread_ended, thread);
    release_robust_futexes(thread);
    if (clear_tid) {
        store_tid(clear_tid, 0);
        wake_one(clear_tid);
    }
}

void guest_thread_exit(struct thread *thread, int status)
{
    struct engine *engine = thread->engine;
    jmp_buf *thread_exit = engine->task.thread_exit;
    signals_block_all();
    // A signal for the process that this thread caught too late goes to another.
    if (engine->signals.pending.info.si_signo && engine->signals.pending.info.si_code != SI_TKILL)
        kill(getpid(), engine->signals.pending.info.si_signo);
    if (engine->task.is_vfork_child || !world_leave(thread, say_farewell))
        process_end(thread, (struct ending){.kind = ENDING_EXIT, .code = status & 0xff});
    signal_stack_end();
    engine_release(thread);
    if (thread_exit)
        longjmp(*thread_exit, 1);
    for (;;)
        raw_syscall(SYS_exit, status, 0, 0, 0, 0, 0);
}

static void *run_thread(void *argument)
{
    struct birth *birth = argument;
    struct thread *thread = birth->child;
    jmp_buf thread_exit;
    if (setjmp(thread_exit))
        return NULL;
    thread->engine->task.thread_exit = &thread_exit;
    signals_block_all();
    signal_stack_start(thread);
    world_join(thread);
    arch_thread_start(thread);
    birth->tid = thread->tid;
    become_child(thread, &birth->request);
    if (birth->request.flags & CLONE_PARENT_SETTID)
        store_tid(birth->request.parent_tid, thread->tid);

    struct region stack;
    if (space_find(thread_stack_pointer(thread) - 1, &stack)) {
        thread->stack_low = birth->request.stack_size ? birth->request.stack - birth->request.stack_size : stack.start;
        thread->stack_high = thread_stack_pointer(thread);
    }
    arch_finish_syscall(thread, 0);
    TOOLS_CALL(thread_started, thread, birth->parent);
    sem_post(&birth->has_started);
    signals_set_mask(thread->engine->signals.mask);
    thread_run(thread);
}

static long start_thread(struct thread *parent, const struct clone_args *request)
{
    struct birth birth = {*request, parent, engine_acquire(), .tid = 0};
    struct thread *child = birth.child;
    if (!child)
        return -EAGAIN;
    arch_copy_registers(child, parent);
    child->registers.pc = parent->engine->task.syscall_end;
    child->mode = mode_is_mpi(parent->mode) ? MODE_LIBRARY : MODE_PROGRAM;
    child->engine->signals.mask = parent->engine->signals.mask;
    child->engine->signals.actions = parent->engine->signals.actions;

    pthread_t handle;
    pthread_attr_t attributes;
    sem_init(&birth.has_started, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, HOST_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = pthread_create(&handle, &attributes, run_thread, &birth);
    pthread_attr_destroy(&attributes);
    if (error)
        engine_release(child);
    while (!error && sem_wait(&birth.has_started))
        continue;
    sem_destroy(&birth.has_started);
    return error ? -error : birth.tid;
}

static long fork_process(struct thread *thread, const struct clone_args *request)
{
    const uint64_t own_flags = CLONE_SETTLS | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_PARENT_SETTID;
    world_stop();
    if (probes.calls)
        trace_drain(thread);
    // libc's fork looks after the host's own locks, but takes no flags.
    bool is_plain = !(request->flags & ~own_flags) && request->exit_signal == SIGCHLD;
    uint64_t flags = (request->flags & ~own_flags) | request->exit_signal;
    long child =
        is_plain ? fork() : syscall(SYS_clone, flags, 0, request->flags & CLONE_PIDFD ? request->pidfd : 0, 0, 0);
    if (child) {
        child = child < 0 ? -errno : child;
        world_resume();
        if (child > 0 && request->flags & CLONE_PARENT_SETTID)
            store_tid(request->parent_tid, (int)child);
        return child;
    }
    world_forked(thread);
    thread->engine->task.thread_exit = NULL;
    thread->engine->signals.held = 0;
    become_child(thread, request);
    process.is_first = false;
    TOOLS_CALL(forked, thread);
    return 0;
}

static int run_vfork_child(void *argument)
{
    const struct birth *birth = argument;
    struct thread *thread = birth->parent;
    thread->tid = gettid();
    thread->registers.pc = thread->engine->task.syscall_end;
    signal_stack_start(thread);
    become_child(thread, &birth->request);
    syscall_conclude(thread, 0);
    signals_set_mask(thread->engine->signals.mask);
    thread_run(thread);
}

// Everything but the cache, whose new translations stay.
static void restore_engine(struct engine *engine, const struct engine *saved)
{
    engine->arch = saved->arch;
    engine->host.stack = saved->host.stack;
    engine->host.depth = saved->host.depth;
    engine->host.recovery = saved->host.recovery;
    engine->modes = saved->modes;
    engine->signals.pending = saved->signals.pending;
    engine->signals.fault = saved->signals.fault;
    engine->signals.mask = saved->signals.mask;
    engine->signals.held = saved->signals.held;
    engine->signals.guest_stack = saved->signals.guest_stack;
    engine->signals.actions = saved->signals.actions;
    engine->task.clear_tid = saved->task.clear_tid;
    engine->task.robust_list = saved->task.robust_list;
    engine->task.is_vfork_child = saved->task.is_vfork_child;
    engine->task.in_syscall = engine->hooks.is_running = engine->signals.is_suspended = false;
}

// The child shares the guest's memory, so it shares the runtime's too. It borrows the whole of its parent's thread,
// which the kernel holds until the child execs or ends.
static long borrow_thread(struct thread *thread, const struct clone_args *request)
{
    const uint64_t own_flags = CLONE_SETTLS | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    struct engine *engine = thread->engine;
    struct guest_action actions[SIGNAL_COUNT + 1];
    if (probes.calls)
        trace_drain(thread);
    const struct registers registers = thread->registers;
    const uint32_t mode = thread->mode;
    const int tid = thread->tid;
    const uint64_t instructions = thread_instructions(thread);
    struct engine saved = *engine;
    engine->signals.actions = memcpy(actions, engine->signals.actions, sizeof actions);
    engine->task.is_vfork_child = true;
    // The child's events are dropped. A trace that seems not to be empty keeps them from taking a shortcut.
    thread->trace_next = ++thread->trace_start;
    TOOLS_CALL(thread_lent, thread, true);

    char *stack = xmalloc(HOST_STACK_SIZE);
    struct birth birth = {*request, thread, .tid = 0};
    long child =
        clone(run_vfork_child, stack + HOST_STACK_SIZE, (int)((request->flags & ~own_flags) | request->exit_signal),
              &birth, request->flags & CLONE_PIDFD ? request->pidfd : request->parent_tid);
    child = child < 0 ? -errno : child;
    world_wake(thread);
    free(stack);
    thread->registers = registers;
    thread->mode = mode;
    thread->tid = tid;
    thread_add_instructions(thread, (int64_t)(instructions - thread_instructions(thread)));
    thread->trace_next = --thread->trace_start;
    restore_engine(engine, &saved);
    TOOLS_CALL(thread_lent, thread, false);
    TOOLS_CALL(registers_written, thread, UINT32_MAX >> (32 - ARCH_GPR_COUNT));
    return child;
}

static long read_request(const struct syscall *call, struct clone_args *request)
{
    const uint64_t *argument = call->arguments;
    *request = (struct clone_args){.exit_signal = SIGCHLD};
    if (call->number == SYS_vfork) {
        request->flags = CLONE_VM | CLONE_VFORK;
    } else if (call->number == SYS_clone) {
        *request = (struct clone_args){
            .flags = (uint32_t)argument[0] & ~CSIGNAL,
            .exit_signal = argument[0] & CSIGNAL,
            .stack = argument[1],
            .parent_tid = argument[2],
            .pidfd = argument[2],
            .child_tid = argument[ARCH_CLONE_CHILD_TID],
            .tls = argument[ARCH_CLONE_TLS],
        };
    } else if (call->number == SYS_clone3) {
        if (argument[1] < CLONE_ARGS_SIZE_VER0)
            return -EINVAL;
        if (!guest_read(request, argument[0], min_u64(argument[1], sizeof *request)))
            return -EFAULT;
        // Callers fall back on clone, which lacks only these.
        if (request->flags >> 32 || request->set_tid_size)
            return -ENOSYS;
        request->stack += request->stack_size;
    }
    return 0;
}

long guest_clone(struct thread *thread, const struct syscall *call)
{
    struct clone_args request;
    long result = read_request(call, &request);
    if (result)
        return result;
    if (!(request.flags & CLONE_THREAD))
        code_writers_escape();
    signals_block_all();
    if (thread->engine->signals.pending.info.si_signo)
        return SYSCALL_RESTART;
    if (request.flags & CLONE_THREAD)
        result = start_thread(thread, &request);
    else if (!(request.flags & CLONE_VM))
        result = fork_process(thread, &request);
    else if (request.flags & CLONE_VFORK)
        result = borrow_thread(thread, &request);
    else
        result = -EINVAL; // another process in this memory would have no libc of its own for the runtime
    signals_change_mask(thread->engine, thread->engine->signals.mask);
    return result;
}
