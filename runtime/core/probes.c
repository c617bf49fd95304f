// Joins what the tools want of translated code, and lists the observers that are to hear of it. See probes.h.
#include "runtime/core/probes.h"

#include "runtime/core/calls/observer.h"

struct probes probes;
const struct trace_observer *trace_observers[MOST_TOOLS + 1];

void probes_choose(void)
{
    struct probe_set all = {0};
    size_t observer_count = 0;
    FOR_EACH_TOOL (tool, wanted_probes) {
        struct probe_set own = tool->wanted_probes();
        all.calls |= own.calls;
        all.call_arguments |= own.call_arguments;
        all.counts |= own.counts;
        all.accesses |= own.accesses;
        all.branches |= own.branches;
        all.inline_accesses |= own.inline_accesses;
        if (own.calls && tool->observer)
            trace_observers[observer_count++] = tool->observer;
    }
    trace_observers[observer_count] = NULL;
    probes.calls_paused = probes.calls && !all.calls;
    probes.call_arguments = all.call_arguments;
    probes.counts = all.counts;
    probes.branches = all.branches;
    probes.has_shortcuts =
        observer_count == 1 && trace_observers[0]->emit_shortcut && !all.accesses && !all.call_arguments;
    probes.inline_accesses = all.inline_accesses && probes.has_shortcuts;
    probes.accesses = all.accesses || (all.inline_accesses && !probes.has_shortcuts);
}

void probes_harvest_block(struct thread *owner, struct block_profile *block)
{
    OBSERVERS_CALL(harvest, owner, block);
    if (block->executions && *block->executions)
        *block->executions = 0;
}

bool probes_want_executions(uint64_t address)
{
    for (const struct trace_observer *const *observer = trace_observers; *observer; observer++)
        if ((*observer)->harvest && (!(*observer)->wants_executions || (*observer)->wants_executions(address)))
            return true;
    return false;
}
