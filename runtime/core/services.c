// What translated code calls, in lean context: see services.h. Also the switch from there to ordinary C, and modes.
#include "runtime/core/services.h"

#include "runtime/core/hook_table.h"
#include "runtime/core/port.h"
#include "runtime/core/rules.h"
#include "runtime/core/space.h"
#include "runtime/core/tool.h"

uint64_t thread_interrupted_pc(const struct thread *thread)
{
    return thread->engine->transfer.interrupted.pc;
}

void thread_switch_libc(struct thread *thread)
{
    arch_set_thread_pointer(thread->engine->host.thread_pointer);
    thread->lacks_libc = false;
    CHECK_RULE(rules_entered(false));
}

void host_enter(struct thread *thread)
{
    if (thread->engine->host.depth++) {
        thread_need_libc(thread);
        return;
    }
    arch_save_extended(thread);
    arch_set_thread_pointer(thread->engine->host.thread_pointer);
    CHECK_RULE(rules_entered(false));
}

void host_leave(struct thread *thread)
{
    if (--thread->engine->host.depth)
        return;
    CHECK_RULE(rules_require_libc(__func__));
    arch_set_thread_pointer(thread->registers.thread_pointer);
    arch_restore_extended(thread);
}

// __builtin_setjmp saves only three words, and needs no libc.
bool guest_try(struct thread *thread, void (*work)(void *context), void *context)
{
    struct engine *engine = thread->engine;
    void *recovery[5];
    void **outer = engine->host.recovery;
    if (__builtin_setjmp(recovery)) {
        engine->host.recovery = outer;
        return false;
    }
    engine->host.recovery = recovery;
    work(context);
    engine->host.recovery = outer;
    return true;
}

void service_keep_event(struct thread *thread, const struct service *service)
{
    if (!service->event_size)
        return;
    uint64_t *pointer = &thread->registers.gpr[service->event_register];
    if (*pointer != (uint64_t)thread->trace_next) {
        memmove(thread->trace_next, (const void *)*pointer, service->event_size);
        *pointer = (uint64_t)thread->trace_next;
    }
}

void service_drain(struct thread *thread, const struct service *service)
{
    (void)service;
    host_enter(thread);
    if (thread->engine->task.is_vfork_child)
        thread->trace_next = thread->trace_start;
    else
        trace_drain(thread);
    host_leave(thread);
}

void thread_drop_scratch_registers(struct thread *thread)
{
    if (thread_is_tainted(thread))
        TOOLS_CALL(scratch_registers_dropped, thread);
}

static void push_mode(struct thread *thread, enum mode mode, uint64_t exit_stack_pointer)
{
    struct engine *engine = thread->engine;
    // Only jumps out of callbacks can fill the stack, and nothing returns to the entries that they leave.
    if (engine->modes.depth == MODE_STACK_DEPTH) {
        engine->modes.depth = MODE_STACK_DEPTH / 2;
        memcpy(engine->mode_stack.entries, engine->mode_stack.entries + MODE_STACK_DEPTH / 2,
               sizeof engine->mode_stack.entries / 2);
    }
    engine->mode_stack.entries[engine->modes.depth].mode = thread->mode;
    engine->mode_stack.entries[engine->modes.depth++].exit_stack_pointer = engine->modes.exit_stack_pointer;
    engine->modes.exit_stack_pointer = exit_stack_pointer;
    thread->mode = mode;
    thread_drop_scratch_registers(thread);
}

void mode_enter(struct thread *thread, enum mode mode)
{
    push_mode(thread, mode, UINT64_MAX);
}

void mode_leave(struct thread *thread)
{
    struct engine *engine = thread->engine;
    thread->mode = MODE_PROGRAM;
    engine->modes.exit_stack_pointer = UINT64_MAX;
    if (engine->modes.depth) {
        thread->mode = engine->mode_stack.entries[--engine->modes.depth].mode;
        engine->modes.exit_stack_pointer = engine->mode_stack.entries[engine->modes.depth].exit_stack_pointer;
    }
    thread_drop_scratch_registers(thread);
}

void service_enter_mode(struct thread *thread, const struct service *service)
{
    thread->mode = service->mode;
    if (thread->mode == MODE_PROGRAM)
        thread->engine->mode_stack.mpi_call =
            (struct stack_position){service->pc, thread_stack_pointer(thread),
                                    thread->registers.gpr[ARCH_FRAME_POINTER], arch_return_address(thread)};
    TOOLS_CALL(mpi_entered, thread);
    push_mode(thread, service->numbers[0], thread_stack_pointer(thread));
}

// After a tail call, one return ends more than one mode.
void service_leave_mode(struct thread *thread, const struct service *service)
{
    (void)service;
    do
        mode_leave(thread);
    while (mode_is_mpi(thread->mode) && thread_stack_pointer(thread) >= thread->engine->modes.exit_stack_pointer);
    thread->engine->transfer.lookup_key = lookup_key(thread->mode, ENTRY_RETURN);
}

void hook_conclude(struct thread *thread, enum hook_action action)
{
    struct engine *engine = thread->engine;
    if (action == HOOK_RUN_UNCHECKED && thread->mode != MODE_UNCHECKED) {
        engine->modes.unchecked_stack_pointer = thread_stack_pointer(thread);
        engine->modes.unchecked_return_key = lookup_key(thread->mode, ENTRY_RETURN);
    }
    if (action != HOOK_RUN && action != HOOK_AGAIN_IN_HOST)
        thread_drop_scratch_registers(thread);
    engine->hooks.action = action;
}

void service_hook(struct thread *thread, const struct service *service)
{
    struct engine *engine = thread->engine;
    const struct hook *hook = service->data;
    thread->mode = service->mode;
    engine->host.depth = 1;
    engine->hooks.is_running = true;
    thread->lacks_libc = true;
    if (!hook->spares_libc)
        thread_switch_libc(thread);
    enum hook_action action = hook->function(thread, hook->data);
    if (!thread->lacks_libc)
        arch_set_thread_pointer(thread->registers.thread_pointer);
    thread->lacks_libc = false;
    engine->hooks.is_running = false;
    engine->host.depth = 0;
    if (LIKELY(action == HOOK_RETURN && !thread_is_tainted(thread)))
        engine->hooks.action = action;
    else
        hook_conclude(thread, action);
    // Translated code can only go on in the mode that it was made for. A debugger may want the thread right here.
    engine->hooks.route = thread->mode == service->mode && !engine->safepoint.poll_armed ? action : HOOK_JUMP;
}

void lookup_table_fill(struct engine *engine, const struct fragment *fragment)
{
    struct destination destination = fragment->destination;
    uint8_t *code = fragment->code;
    const struct fragment *call =
        destination.entry == ENTRY_RETURN
            ? fragment_find(engine, (struct destination){destination.pc, destination.mode, ENTRY_CALL_SITE})
            : NULL;
    if (call) {
        arch_link_landing(call->landing, code);
        code = call->landing;
    }
    engine->cache.lookup_table[arch_lookup_slot(lookup_key(destination.mode, destination.entry), destination.pc)] =
        code;
}

void service_exit(struct thread *thread)
{
    struct engine *engine = thread->engine;
    const struct exit *exit = (const struct exit *)(engine->cache.base + engine->transfer.exit_offset);
    // Two targets that share a slot take turns here, so this case stays lean.
    const struct fragment *known =
        exit->reason == EXIT_LOOKUP ? fragment_find(engine, arch_lookup_destination(thread)) : NULL;
    if (known) {
        lookup_table_fill(engine, known);
        engine->transfer.resume = known->code;
        return;
    }
    host_enter(thread);
    dispatch(thread, exit);
    host_leave(thread);
}

void thread_run(struct thread *thread)
{
    const uint64_t own_frame = 256;
    struct engine *engine = thread->engine;
    engine->host.stack = align_down((uint64_t)__builtin_frame_address(0) - own_frame, 16);
    engine->transfer.interrupted = (struct destination){thread->registers.pc, thread->mode, ENTRY_DIRECT};
    engine->host.depth = 1;
    cache_set_trace_limit(engine);
    dispatch(thread, &(struct exit){.reason = EXIT_INTERRUPT});
    host_leave(thread);
    arch_resume(thread);
}
