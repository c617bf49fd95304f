// Runs the functions that GDB calls. A thread may be held half way through a system call or a hook, so the function
// runs on top of that, on the runtime's own stack, and the tools see it as they would a signal handler.
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/call_stack.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"
#include "runtime/debugger/internal.h"

// What the code that held the thread relies on.
struct interrupted_work {
    uint32_t mode;
    struct mode_state modes;
    uint64_t host_stack;
    unsigned host_depth;
    uint8_t hook_action;
    struct caught_signal pending, fault;
    bool is_suspended;
    uint64_t suspended_mask;
    int reported_signal;
};

struct peek {
    const struct thread *thread;
    uint64_t return_address;
};

static void peek_at_return_address(void *context)
{
    struct peek *peek = context;
    peek->return_address = arch_return_address(peek->thread);
}

bool guest_call_prepare(struct thread *thread, const struct held_state *before, struct guest_call *call)
{
    struct peek peek = {thread, 0};
    if (thread_stack_pointer(thread) >= before->stack_pointer || !guest_try(thread, peek_at_return_address, &peek) ||
        !breakpoint_is_at(peek.return_address))
        return false;
    call->outer = debugged_of(thread)->call;
    call->before = before;
    call->return_address = peek.return_address;
    call->entry_stack_pointer = thread_stack_pointer(thread);
    return true;
}

static struct interrupted_work save_work(struct thread *thread)
{
    struct engine *engine = thread->engine;
    signals_block_all();
    struct interrupted_work work = {
        thread->mode,
        engine->modes,
        engine->host.stack,
        engine->host.depth,
        engine->hooks.action,
        engine->signals.pending,
        engine->signals.fault,
        engine->signals.is_suspended,
        engine->signals.suspended_mask,
        debugged_of(thread)->reported_signal,
    };
    engine->signals.pending.info.si_signo = engine->signals.fault.info.si_signo = debugged_of(thread)->reported_signal =
        0;
    engine->signals.is_suspended = false;
    thread->mode = MODE_PROGRAM;
    engine->modes.exit_stack_pointer = UINT64_MAX;
    signals_change_mask(engine, engine->signals.mask);
    return work;
}

static void take_up(struct thread *thread, const struct interrupted_work *work)
{
    struct engine *engine = thread->engine;
    signals_block_all();
    // There is room for only one, so the newer goes back to the kernel.
    if (engine->signals.pending.info.si_signo)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), thread->tid, engine->signals.pending.info.si_signo,
                &engine->signals.pending.info);
    thread->mode = work->mode;
    engine->modes = work->modes;
    engine->host.stack = work->host_stack;
    engine->host.depth = work->host_depth;
    engine->hooks.action = work->hook_action;
    engine->signals.pending = work->pending;
    engine->signals.fault = work->fault;
    engine->signals.is_suspended = work->is_suspended;
    engine->signals.suspended_mask = work->suspended_mask;
    debugged_of(thread)->reported_signal = work->reported_signal;
    poll_arm(engine);
    if (!signal_is_waiting(engine))
        signals_change_mask(engine, engine->signals.mask);
}

enum call_ending guest_call_run(struct thread *thread, struct guest_call *call)
{
    uint64_t frame = call->entry_stack_pointer;
    TOOLS_CALL(signal_entered, thread, frame);
    call_stack_enter_handler(thread, thread->registers.pc,
                             mode_is_counted(thread->mode) ? call->before->pc : UINT64_MAX, frame);
    const struct interrupted_work work = save_work(thread);
    debugged_of(thread)->call = call;
    debugged_of(thread)->leaves = debugged_of(thread)->orders.steps ? thread->registers.pc : 0;
    int ending = setjmp(call->ended);
    if (!ending)
        thread_run(thread);
    debugged_of(thread)->call = call->outer;
    take_up(thread, &work);
    call_stack_leave_handler(thread, frame);
    TOOLS_CALL(signal_returned, thread, frame);
    return ending;
}

void guest_call_end(struct thread *thread, enum call_ending ending)
{
    longjmp(debugged_of(thread)->call->ended, ending);
}
