// A limit that is too great does no harm while the text is short, so such a call is judged by its result.
#include "runtime/tools/bounds/formatting.h"

#include "common/compare.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/memcheck/memcheck.h"

static const struct formatter {
    const char *name;
    bool has_limit;
} formatters[] = {{"sprintf", false}, {"vsprintf", false}, {"snprintf", true}, {"vsnprintf", true}};

// The thread's innermost call that has less room than it may use.
struct awaited_call {
    struct overrun overrun;
    uint64_t limit, errors_before, stack_pointer;
    stack_id stack;
};

THREAD_STATE(struct awaited_call, awaited_call_of);
DEFINE_THREAD_STATE(struct awaited_call, awaited_call_of);

static void returned(struct thread *thread, void *stack_pointer)
{
    const struct awaited_call *call = awaited_call_of(thread);
    int length = (int)thread->registers.gpr[ARCH_RESULT_REGISTER];
    uint64_t written = length < 0 ? 0 : min_u64(length + 1ULL, call->limit);
    // A string function may have reported it on the way.
    if (call->stack_pointer == (uint64_t)stack_pointer && written > call->overrun.outside - call->overrun.inside &&
        call->errors_before == finding_error_count())
        memcheck_report_overrun(thread, call->stack, &call->overrun, 1, true);
}

void formatting_begins(struct thread *thread, const void *data)
{
    const struct formatter *formatter = data;
    uint64_t start = hook_argument(thread, 0), limit = formatter->has_limit ? hook_argument(thread, 1) : UINT64_MAX;
    struct room room;
    if (variables_find_room(thread, 0, start, &room) && limit > room.high - start) {
        *awaited_call_of(thread) = (struct awaited_call){{room, start, room.high},
                                                         limit,
                                                         finding_error_count(),
                                                         thread_stack_pointer(thread),
                                                         call_stack_capture(thread, 0, 0)};
        hook_on_return(thread, returned, (void *)thread_stack_pointer(thread));
    }
}

void formatting_module_loaded(struct module *module)
{
    struct symbol symbol;
    for (size_t i = 0; has_prefix(module->soname, "libc.so") && i < COUNT_OF(formatters); i++)
        if (module_find_symbol(module, formatters[i].name, &symbol))
            hook_add(symbol.address, HOOK_IN_PROGRAM, formatting_hook, (void *)&formatters[i]);
}
