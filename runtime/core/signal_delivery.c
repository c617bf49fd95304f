// Delivers a caught signal to the guest as the kernel would have, and returns from its handler.
#include "runtime/core/call_stack.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"

void signal_raise_fault(struct thread *thread, int number, uint64_t address)
{
    struct region region;
    signals_block_all();
    siginfo_t *info = &thread->engine->signals.fault.info;
    thread->engine->signals.fault = (struct caught_signal){.info.si_signo = number};
    info->si_addr = (void *)address;
    if (number == SIGILL)
        info->si_code = ILL_ILLOPN;
    else
        info->si_code = space_find(address, &region) ? SEGV_ACCERR : SEGV_MAPERR;
}

static _Noreturn void end_by_signal(struct thread *thread, const siginfo_t *info, bool is_fault)
{
    process_end(thread, (struct ending){.kind = ENDING_SIGNAL,
                                        .code = info->si_signo,
                                        .is_fault = is_fault,
                                        .fault_address = (uint64_t)info->si_addr});
}

static uint64_t frame_top(struct engine *engine, const struct kernel_action *action, uint64_t stack_pointer)
{
    stack_t stack = signal_stack_at(engine, stack_pointer);
    if (!(action->flags & SA_ONSTACK) || stack.ss_flags & (SS_DISABLE | SS_ONSTACK))
        return stack_pointer - ARCH_RED_ZONE;
    if (stack.ss_flags & SIGNAL_STACK_DISARMS)
        engine->signals.guest_stack = (stack_t){.ss_flags = SS_DISABLE};
    return (uint64_t)stack.ss_sp + stack.ss_size;
}

static void enter_handler(struct thread *thread, const struct caught_signal *signal, struct guest_action handler)
{
    struct engine *engine = thread->engine;
    int number = signal->info.si_signo;
    uint64_t interrupted_pc = thread->registers.pc;
    struct signal_frame frame = {
        .mask = engine->signals.mask,
        .stack = signal_stack_at(engine, thread_stack_pointer(thread)),
        .mode = thread->mode,
        .modes = engine->modes,
    };
    uint64_t top = frame_top(engine, &handler.action, thread_stack_pointer(thread));
    if (!arch_push_signal_frame(thread, top, signal, handler.action.handler, handler.action.restorer, &frame))
        end_by_signal(thread, &(siginfo_t){.si_signo = SIGSEGV, .si_addr = (void *)frame.address}, true);
    TOOLS_CALL(memory_written, frame.address, frame.size);
    TOOLS_CALL(signal_entered, thread, frame.address);
    if (signal_can_end_job(number))
        TOOLS_CALL(asked_to_end);
    if (probes.calls && !engine->task.is_vfork_child)
        call_stack_enter_handler(thread, handler.action.handler,
                                 mode_is_counted(thread->mode) ? interrupted_pc : UINT64_MAX, frame.address);
    thread->mode = handler.mode;
    engine->modes.exit_stack_pointer = UINT64_MAX;

    if (engine->signals.is_suspended)
        engine->signals.mask = engine->signals.suspended_mask;
    engine->signals.mask |= handler.action.mask | (handler.action.flags & SA_NODEFER ? 0 : signal_bit(number));
    if (handler.action.flags & SA_RESETHAND) {
        engine->signals.actions[number].action.handler = (uint64_t)SIG_DFL;
        signal_install(engine->signals.actions, number);
    }
}

static void deliver(struct thread *thread, const struct caught_signal *signal, bool is_fault)
{
    struct engine *engine = thread->engine;
    int number = signal->info.si_signo;
    struct guest_action handler = engine->signals.actions[number];
    bool has_handler = handler.action.handler > (uint64_t)SIG_IGN;
    if (is_fault && (!has_handler || engine->signals.mask & signal_bit(number)))
        end_by_signal(thread, &signal->info, true);
    if (has_handler)
        enter_handler(thread, signal, handler);
    else if (handler.action.handler == (uint64_t)SIG_DFL && signal_is_fatal(number))
        end_by_signal(thread, &signal->info, false);
}

void signal_deliver(struct thread *thread)
{
    struct engine *engine = thread->engine;
    struct caught_signal pending = engine->signals.pending, fault = engine->signals.fault;
    engine->signals.pending.info.si_signo = engine->signals.fault.info.si_signo = 0;
    // With both, the other signal came first, and the instruction will fault again after its handler. A trap will not.
    if (fault.info.si_signo && (!pending.info.si_signo || (ARCH_TRAP_PASSES && fault.info.si_signo == SIGTRAP)))
        deliver(thread, &fault, true);
    if (pending.info.si_signo)
        deliver(thread, &pending, false);
    engine->signals.is_suspended = false;
    signals_change_mask(engine, engine->signals.mask);
}

long signal_return(struct thread *thread)
{
    struct engine *engine = thread->engine;
    struct signal_frame frame;
    bool is_readable = arch_read_signal_frame(thread, &frame);
    if (is_readable && signals_change_mask(engine, frame.mask) == SYSCALL_RESTART)
        return SYSCALL_RESTART;
    if (!is_readable || !arch_pop_signal_frame(thread, &frame))
        end_by_signal(thread, &(siginfo_t){.si_signo = SIGSEGV, .si_addr = (void *)frame.address}, true);
    if (!(signal_stack_at(engine, thread_stack_pointer(thread)).ss_flags & SS_ONSTACK)) {
        engine->signals.guest_stack = frame.stack;
        engine->signals.guest_stack.ss_flags &= ~SS_ONSTACK;
    }
    if (frame.is_ours) {
        thread->mode = frame.mode;
        engine->modes = frame.modes;
    }
    if (probes.calls && !engine->task.is_vfork_child)
        call_stack_leave_handler(thread, frame.address);
    TOOLS_CALL(signal_returned, thread, frame.address);
    return 0;
}
