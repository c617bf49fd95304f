// Sends each of the guest's system calls to the kernel, or to the part of the runtime that stands in for it.
#include "runtime/core/system_calls.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/older_systems.h"
#include "runtime/core/code_changes.h"
#include "runtime/core/code_writers.h"
#include "runtime/core/debugging.h"
#include "runtime/core/guest_mappings.h"
#include "runtime/core/layout.h"
#include "runtime/core/port.h"
#include "runtime/core/signals.h"
#include "runtime/core/world.h"

long syscall_pass_on(struct thread *thread, const struct syscall *call)
{
    struct engine *engine = thread->engine;
    world_rest(thread);
    engine->task.in_syscall = true;
    long result = interruptible_syscall(&engine->signals.pending.info.si_signo, call->number, call->arguments);
    engine->task.in_syscall = false;
    if (engine->task.is_kicked && result == -EINTR && !engine->signals.pending.info.si_signo)
        result = SYSCALL_RESTART;
    engine->task.is_kicked = false;
    world_wake(thread);
    return result;
}

// The handler of a signal that ends such a wait runs under the wait's mask.
static long wait_with_mask(struct thread *thread, const struct syscall *call, uint64_t mask_address)
{
    struct engine *engine = thread->engine;
    long result = syscall_pass_on(thread, call);
    engine->signals.is_suspended =
        result == -EINTR && engine->signals.pending.info.si_signo && mask_address &&
        guest_read(&engine->signals.suspended_mask, mask_address, sizeof engine->signals.suspended_mask);
    return result;
}

static long wait_with_indirect_mask(struct thread *thread, const struct syscall *call, uint64_t pointer)
{
    uint64_t mask_address = 0;
    if (pointer)
        guest_read(&mask_address, pointer, sizeof mask_address);
    return wait_with_mask(thread, call, mask_address);
}

static void follow_stack_limit(struct thread *thread, void *lowest)
{
    if (thread->stack_high == STACK_TOP)
        thread->stack_low = *(const uint64_t *)lowest;
}

static long change_limit(struct thread *thread, const struct syscall *call, uint64_t resource)
{
    long result = syscall_pass_on(thread, call);
    if (resource == RLIMIT_STACK)
        threads_visit(follow_stack_limit, &(uint64_t){guest_stack_announce()});
    return result;
}

static long descriptor_call(struct thread *thread, const struct syscall *call, unsigned descriptor_count)
{
    for (unsigned i = 0; i < descriptor_count; i++)
        if (descriptor_is_protected(call->arguments[i]))
            return -EBADF;
    return syscall_pass_on(thread, call);
}

static bool mapping_call(const struct syscall *call, long *result)
{
    const uint64_t *argument = call->arguments;
    switch (call->number) {
    case SYS_mmap:
        *result =
            guest_mmap(argument[0], argument[1], (int)argument[2], (int)argument[3], (int)argument[4], argument[5]);
        return true;
    case SYS_munmap:
        *result = guest_munmap(argument[0], argument[1]);
        return true;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        *result = guest_mprotect(argument[0], argument[1], (int)argument[2],
                                 call->number == SYS_mprotect ? -1 : (int)argument[3]);
        return true;
    case SYS_mremap:
        *result = guest_mremap(argument[0], argument[1], argument[2], (int)argument[3], argument[4]);
        return true;
    case SYS_brk:
        *result = guest_brk(argument[0]);
        return true;
    case SYS_shmat:
        *result = guest_shmat((int)argument[0], argument[1], (int)argument[2]);
        return true;
    case SYS_shmdt:
        *result = guest_shmdt(argument[0]);
        return true;
    default:
        return false;
    }
}

static long carry_out(struct thread *thread, const struct syscall *call)
{
    const uint64_t *argument = call->arguments;
    long result = 0;
    if (arch_own_syscall(thread, call, &result) || mapping_call(call, &result))
        return result;
    switch (call->number) {
    case SYS_rt_sigaction:
        return guest_sigaction(thread, (int)argument[0], argument[1], argument[2], argument[3]);
    case SYS_rt_sigprocmask:
        return guest_sigprocmask(thread, (int)argument[0], argument[1], argument[2], argument[3]);
    case SYS_sigaltstack:
        return guest_sigaltstack(thread, argument[0], argument[1]);
    case SYS_rt_sigsuspend:
        return wait_with_mask(thread, call, argument[0]);
    case SYS_ppoll:
        return wait_with_mask(thread, call, argument[3]);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return wait_with_mask(thread, call, argument[4]);
    case SYS_pselect6:
        return wait_with_indirect_mask(thread, call, argument[5]);

    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return guest_clone(thread, call);
    case SYS_execve:
    case SYS_execveat:
        return guest_exec(thread, call);
    case SYS_exit:
        guest_thread_exit(thread, (int)argument[0]);
    case SYS_exit_group:
        process_end(thread, (struct ending){.kind = ENDING_EXIT, .code = (int)argument[0] & 0xff});
    case SYS_set_tid_address:
        thread->engine->task.clear_tid = argument[0];
        return thread->tid;
    case SYS_set_robust_list:
        thread->engine->task.robust_list = argument[0];
        return syscall_pass_on(thread, call);
    case SYS_rseq: // the kernel would look for the guest's addresses, and the host's libc has registered already
        return -ENOSYS;
    case SYS_setrlimit:
        return change_limit(thread, call, argument[0]);
    case SYS_prlimit64:
        return change_limit(thread, call, argument[2] ? argument[1] : UINT64_MAX);

    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
        return guest_write_call(thread, call);
    case SYS_io_submit:
    case SYS_io_uring_enter:
        code_writers_escape();
        return syscall_pass_on(thread, call);
    case SYS_madvise:
    case SYS_process_madvise:
        return guest_advise(thread, call);

    case SYS_close:
    case SYS_dup:
    case SYS_fcntl:
        return descriptor_call(thread, call, 1);
    case SYS_dup2:
    case SYS_dup3:
        return descriptor_call(thread, call, 2);
    case SYS_close_range:
        return guest_close_range(argument[0], argument[1], argument[2]);

    case SYS_getdents:
    case SYS_getdents64:
        return guest_list_folder(thread, call);
    case SYS_open:
    case SYS_stat:
    case SYS_readlink:
        return guest_path_call(thread, call, 0);
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_readlinkat:
        return guest_path_call(thread, call, 1);
    default:
        return syscall_pass_on(thread, call);
    }
}

void syscall_conclude(struct thread *thread, long result)
{
    uint32_t written = arch_finish_syscall(thread, result);
    TOOLS_CALL(registers_written, thread, written);
}

void system_call(struct thread *thread, unsigned length)
{
    struct syscall call;
    arch_read_syscall(thread, &call);
    if (thread->engine->signals.pending.info.si_signo)
        return;
    if (call.number == SYS_rt_sigreturn) {
        signal_return(thread);
        return;
    }
    TOOLS_CALL(syscall_before, thread, &call);
    if (debugging_pass(thread) != HOLD_STAYED)
        return;
    process_end_if_due(thread);
    thread->engine->task.syscall_end = thread->registers.pc + length;
    long result = carry_out(thread, &call);
    if (result == SYSCALL_RESTART)
        return;
    if (!is_error(result))
        code_writers_follow(&call, result);
    TOOLS_CALL(syscall_after, thread, &call, result);
    if (debugging_pass(thread) == HOLD_MOVED)
        return;
    thread->registers.pc += length;
    syscall_conclude(thread, result);
}
