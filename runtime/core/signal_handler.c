// The runtime's own signal handler. It may interrupt anything, with the guest's thread pointer in place, so it
// touches no thread-local data and takes no lock.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/mapped_file.h"
#include "common/older_systems.h"
#include "runtime/core/debugging.h"
#include "runtime/core/port.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"
#include "runtime/core/tool.h"

// The handler finds its thread in the lowest word of its own stack.
static void use_stack(struct thread *thread, void *memory)
{
    stack_t stack = {.ss_sp = memory, .ss_size = SIGNAL_STACK_SIZE};
    *(struct thread **)stack.ss_sp = thread;
    if (sigaltstack(&stack, NULL))
        fatal("cannot set a signal stack: %m");
}

void signal_stack_start(struct thread *thread)
{
    use_stack(thread, thread->engine->signals.own_stack);
}

void signal_stack_end(void)
{
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

void signals_set_mask(uint64_t guest_mask)
{
    uint64_t mask = guest_mask & ~RUNTIME_SIGNALS;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
}

void signals_block_all(void)
{
    signals_set_mask(UINT64_MAX);
}

void signals_borrow_thread(struct thread *stopped, void (*work)(struct thread *stopped))
{
    const uint64_t faults = signal_bit(SIGSEGV);
    void *stack = xmalloc(SIGNAL_STACK_SIZE);
    use_stack(stopped, stack);
    signals_block_all();
    work(stopped);
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&faults, 0, sizeof faults, 0, 0);
    signal_stack_end();
    free(stack);
}

void signal_die(int number)
{
    const struct kernel_action by_default = {0};
    uint64_t mask = ~signal_bit(number);
    raw_syscall(SYS_rt_sigaction, number, (long)&by_default, 0, sizeof mask, 0, 0);
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
    raw_syscall(SYS_tgkill, getpid(), gettid(), number, 0, 0, 0);
    _exit(128 + number);
}

static void keep_all_blocked(ucontext_t *context)
{
    *(uint64_t *)&context->uc_sigmask = ~RUNTIME_SIGNALS;
}

static void catch_sent_signal(struct engine *engine, const siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = signal_bit(info->si_signo);
    if (info->si_signo == KICK_SIGNAL && info->si_code == SI_QUEUE && debugging && info->si_ptr == debugging) {
        if (engine->task.in_syscall && engine->safepoint.at_rest) {
            engine->task.is_kicked = true;
            arch_context_cancel_syscall(context);
        }
        return;
    }
    if (bit & RUNTIME_SIGNALS && (bit & engine->signals.mask || engine->signals.pending.info.si_signo)) {
        engine->signals.held |= bit;
        return;
    }
    engine->signals.pending = (struct caught_signal){.info = *info};
    keep_all_blocked(context);
    if (engine->task.in_syscall)
        arch_context_cancel_syscall(context);
    else
        poll_arm(engine);
}

static unsigned instructions_before(const struct code_block *block, uint64_t pc)
{
    unsigned count = 0;
    for (uint64_t at = block->destination.pc; at < pc && count < block->instruction_count; count++)
        at += block->profile->lengths[count];
    return count;
}

// The block was counted whole, or not yet at all, and only some of its instructions have run.
static void correct_count(struct thread *thread, const struct code_block *block, unsigned completed)
{
    thread_add_instructions(thread, completed);
    if (completed >= block->counted_before)
        thread_add_instructions(thread, -block->instruction_count);
}

static void catch_guest_fault(struct engine *engine, const struct code_block *block, siginfo_t *info,
                              ucontext_t *context)
{
    bool is_poll =
        info->si_signo == SIGSEGV && (uint64_t)info->si_addr - (uint64_t)engine->cache.base < process.page_size;
    bool names_instruction = info->si_addr == arch_context_pc(context);
    struct arch_fault fault;
    bool is_pause = info->si_signo == SIGSEGV && info->si_addr == engine->cache.pause_page;
    uint64_t counted = thread_instructions(engine->thread);
    uint64_t pc = arch_context_leave_block(engine, block, context, info->si_signo == SIGTRAP, &fault);
    engine->transfer.interrupted = (struct destination){pc, block->destination.mode, ENTRY_DIRECT};
    if (block->profile) {
        engine->early_exit = (struct early_exit){block, instructions_before(block, pc), !is_poll && !is_pause,
                                                 thread_instructions(engine->thread) - counted};
        // A block's own poll comes before it counts. An instrumenter's may follow any instruction.
        if (!is_poll || engine->early_exit.index)
            correct_count(engine->thread, block, engine->early_exit.index);
    }
    if (is_poll) {
        engine->safepoint.poll_armed = true;
        return;
    }
    if (is_pause) {
        engine->transfer.interrupted.entry = ENTRY_CHECKED;
        return;
    }
    engine->signals.fault = (struct caught_signal){*info, fault};
    if (names_instruction)
        engine->signals.fault.info.si_addr = (void *)pc;
    keep_all_blocked(context);
}

static bool tools_mend_fault(const siginfo_t *info)
{
    uint64_t address = (uint64_t)info->si_addr;
    if (info->si_signo != SIGSEGV || info->si_code != SEGV_MAPERR || address < GUEST_WINDOW_END)
        return false;
    FOR_EACH_TOOL (tool, runtime_fault)
        if (tool->runtime_fault(address))
            return true;
    return false;
}

static void recover(void *recovery)
{
    __builtin_longjmp(recovery, 1);
}

static void crash(const struct engine *engine, const siginfo_t *info, const ucontext_t *context)
{
    extern const char __ehdr_start[]; // NOLINT(bugprone-reserved-identifier): the linker's name
    if (engine)
        arch_set_thread_pointer(engine->host.thread_pointer);
    if (info->si_signo == SIGBUS && info->si_code == BUS_ADRERR)
        fatal(
            "a mapped file can no longer be read, at %p. Was the program or one of its libraries overwritten, or is a "
            "file system full?",
            info->si_addr);
    fatal("internal error: signal %d at runtime+%#lx, address %p, near the program's %#lx. Please report it.",
          info->si_signo, arch_context_pc(context) - (const uint8_t *)__ehdr_start, info->si_addr,
          engine ? engine->thread->registers.pc : 0);
}

static void catch_fault(struct thread *thread, siginfo_t *info, ucontext_t *context)
{
    struct engine *engine = thread ? thread->engine : NULL;
    const uint8_t *pc = arch_context_pc(context);
    bool in_cache = engine && pc > engine->cache.base && pc < engine->cache.base + engine->cache.size;
    if (in_cache && info->si_signo != SIGTRAP && arch_context_is_probe(engine, context)) {
        if (!tools_mend_fault(info))
            arch_context_fail_probe(context);
        return;
    }
    if (!in_cache && info->si_signo == SIGBUS && mapped_files_mend((uint64_t)info->si_addr))
        return;
    const struct code_block *block =
        in_cache ? cache_block_at(engine, pc - (ARCH_TRAP_PASSES && info->si_signo == SIGTRAP)) : NULL;
    if (block)
        catch_guest_fault(engine, block, info, context);
    else if (engine && engine->host.recovery && signal_bit(info->si_signo) & RUNTIME_SIGNALS)
        arch_context_call(context, recover, engine->host.recovery);
    else if (!tools_mend_fault(info))
        crash(engine, info, context);
}

void signal_handler(int number, siginfo_t *info, void *context)
{
    const uint64_t faults = RUNTIME_SIGNALS | signal_bit(SIGILL) | signal_bit(SIGFPE) | signal_bit(SIGTRAP);
    const stack_t *stack = &((ucontext_t *)context)->uc_stack;
    struct thread *thread = stack->ss_size ? *(struct thread **)stack->ss_sp : NULL;
    if (arch_handler_start(thread ? thread->engine : NULL, info, context))
        return;
    if (signal_bit(number) & faults && info->si_code > 0)
        catch_fault(thread, info, context);
    else if (thread)
        catch_sent_signal(thread->engine, info, context);
    else
        signal_die(number);
}
