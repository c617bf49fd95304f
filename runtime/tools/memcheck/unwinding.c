// Marks the frames that longjmp and exceptions leave, whose epilogues never run. The mark keeps their definedness,
// because coroutines that are built on longjmp come back to such frames.
#include "runtime/tools/memcheck/unwinding.h"

#include "runtime/core/hook.h"
#include "runtime/core/port.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/thread_state.h"

enum { LARGEST_MARKED = 64 << 10, MARKED_AT_START = 128 << 10 };

// The innermost frames are the likeliest to be pointed into.
void unwinding_abandon(struct thread *thread, uint64_t start, uint64_t end)
{
    if (start >= thread->stack_low && start < end && end <= thread->stack_high)
        shadow_add_released(start, min_u64(end - start, LARGEST_MARKED));
}

void unwinding_first_thread_started(struct thread *thread)
{
    uint64_t end = thread_stack_pointer(thread), start = max_u64(thread->stack_low, end - MARKED_AT_START);
    if (start < end)
        shadow_add_released(start, end - start);
}

static enum hook_action on_longjmp(struct thread *thread, void *data)
{
    (void)data;
    unwinding_abandon(thread, thread_stack_pointer(thread), arch_jump_buffer_stack(thread, hook_argument(thread, 0)));
    TOOLS_CALL(frames_abandoned, thread);
    return HOOK_RUN;
}

// A personality routine has chosen a landing pad.
static enum hook_action on_landing(struct thread *thread, void *data)
{
    (void)data;
    TOOLS_CALL(frames_abandoned, thread);
    return HOOK_RUN;
}

static enum hook_action on_throw(struct thread *thread, void *data)
{
    (void)data;
    memcheck_of(thread)->thrown_at = thread_stack_pointer(thread);
    return HOOK_RUN;
}

static enum hook_action on_catch(struct thread *thread, void *data)
{
    (void)data;
    unwinding_abandon(thread, memcheck_of(thread)->thrown_at, thread_stack_pointer(thread));
    memcheck_of(thread)->thrown_at = 0;
    return HOOK_RUN;
}

void unwinding_module_loaded(const struct module *module, bool is_libc)
{
    static const struct {
        const char *name;
        hook_function function;
    } hooks[] = {{"siglongjmp", on_longjmp},
                 {"__longjmp_chk", on_longjmp},
                 {"_Unwind_RaiseException", on_throw},
                 {"_Unwind_SetIP", on_landing},
                 {"__cxa_begin_catch", on_catch}};
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        struct symbol symbol;
        if ((is_libc || hooks[i].function != on_longjmp) && module_find_symbol(module, hooks[i].name, &symbol))
            hook_add(symbol.address, HOOK_IN_PROGRAM, hooks[i].function, NULL);
    }
}
