// The end of the guest process.
#include <unistd.h>

#include "runtime/core/rules.h"
#include "runtime/core/signals.h"
#include "runtime/core/system_calls.h"

struct process process;

static _Atomic int early_status;

void process_finish_tools(struct thread *thread, const struct ending *ending)
{
    for (struct thread *each = world_threads(); each && probes.calls; each = each->next) {
        trace_drain(each);
        probes_harvest(each);
    }
    if (ending->kind != ENDING_EXEC)
        caches_discard();
    TOOLS_CALL(finish, thread, ending);
}

void process_end_soon(struct thread *thread, int status)
{
    early_status = status;
    if (thread)
        poll_arm(thread->engine);
}

bool process_is_ending_early(void)
{
    return early_status;
}

void process_end_if_due(struct thread *thread)
{
    if (UNLIKELY(early_status))
        process_end(thread, (struct ending){.kind = ENDING_EXIT, .code = early_status, .is_early = true});
}

void process_end(struct thread *thread, struct ending ending)
{
    CHECK_RULE(rules_require_host_context(__func__));
    signals_block_all();
    if (!thread || !thread->engine->task.is_vfork_child) {
        world_stop();
        process_finish_tools(thread, &ending);
    }
    if (ending.kind == ENDING_SIGNAL)
        signal_die(ending.code);
    _exit(ending.code);
}
