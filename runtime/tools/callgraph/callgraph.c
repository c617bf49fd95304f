// Ties profiles to threads, and carries out what the program and the options ask of the counting.
#include "runtime/tools/callgraph/callgraph.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/core/call_stack.h"
#include "runtime/core/lock.h"
#include "runtime/core/probes.h"
#include "runtime/core/space.h"
#include "runtime/findings/output.h"
#include "runtime/tools/callgraph/profile.h"

DEFINE_THREAD_STATE(struct replay_state, replay_state_of);

// The numbers behind the CALLGRIND_* macros.
enum request {
    REQUEST_DUMP = 'C' << 24 | 'T' << 16,
    REQUEST_ZERO,
    REQUEST_TOGGLE_COLLECT,
    REQUEST_DUMP_AT,
    REQUEST_START_INSTRUMENTATION,
    REQUEST_STOP_INSTRUMENTATION,
};

// Translated code counts its blocks whether or not the thread is collecting, so each switch has to visit them all.
// After this many, blocks go through the trace instead, which is slower to run and free to switch.
enum { SWITCHES_BY_HARVEST = 100 };

static struct lock lock = LOCK_INITIALIZER(LOCK_PROFILES); // over the list and each profile's `thread`
static struct callgraph_thread *profiles;
static bool is_instrumenting, collects_at_start;
static atomic_uint switch_count;

static struct probe_set wanted_probes(void)
{
    const struct options *options = &process.options;
    bool needs_blocks = (options_simulate_cache(options) && !cache_can_be_inline()) || options->branch_sim ||
                        triggers_change_counting() || switch_count > SWITCHES_BY_HARVEST;
    return (struct probe_set){.calls = is_instrumenting,
                              .call_arguments = options->trace_calls,
                              .counts = is_instrumenting,
                              .accesses = is_instrumenting && needs_blocks,
                              .branches = is_instrumenting && options->branch_sim,
                              .inline_accesses = is_instrumenting && cache_can_be_inline()};
}

static void start(void)
{
    const struct options *options = &process.options;
    events_choose(options);
    record_property(PROPERTY_EVENTS, events.names);
    collects_at_start = options->collect_atstart && !options->toggle_collect.count;
    is_instrumenting = options->instr_atstart;
}

static struct callgraph_thread *take_profile(struct thread *thread)
{
    lock_acquire(&lock);
    struct callgraph_thread *profile = profiles;
    while (profile && profile->home != thread)
        profile = profile->next;
    if (!profile) {
        profile = xcalloc(1, sizeof *profile);
        tree_init(&profile->tree, process.options.max_contexts);
        profile->holding = xcalloc(1, sizeof *profile->holding + events.count * sizeof *profile->holding->cost);
        profile->home = thread;
        profile->cache = cache_open(thread, &profile->instructions);
        profile->next = profiles;
        profiles = profile;
    }
    phases_catch_up(profile);
    profile->thread = thread;
    lock_release(&lock);
    return profile;
}

static void thread_started(struct thread *thread, struct thread *parent)
{
    (void)parent;
    struct callgraph_thread *profile = take_profile(thread);
    replay_state_of(thread)->profile = profile;
    cache_attach(thread, profile->cache, offsetof(struct node, cost));
    profile->thread_number = thread->number;
    profile->is_switched_on = collects_at_start;
    if (is_instrumenting)
        observer_attach(thread, !mode_is_mpi(thread->mode));
}

static void thread_ended(struct thread *thread)
{
    struct callgraph_thread *profile = profile_of(thread);
    probes_harvest(thread);
    observer_detach(profile);
    cache_empty(profile->cache);
    if (process.options.separate_threads)
        phases_flush(profile);
    replay_state_of(thread)->profile = NULL;
    cache_attach(thread, NULL, 0);
    lock_acquire(&lock);
    profile->thread = NULL;
    lock_release(&lock);
}

static void finish(struct thread *thread, const struct ending *ending)
{
    (void)thread;
    if (!output_wants_costs())
        return;
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        phases_flush(profile);
    if (ending->kind != ENDING_EXEC)
        triggers_note_unmatched();
}

static void checkpoint(void)
{
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        phases_snapshot(profile);
}

static void forked(struct thread *thread)
{
    // A later thread may get an idle code cache, whose translations refer to its profile.
    for (struct callgraph_thread **link = &profiles; *link;)
        if ((*link)->thread && (*link)->thread != thread)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    phases_restart();
    trace_drain(thread);
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        phases_discard(profile);
}

// Blocks that count themselves do so for the child of a vfork too.
static void thread_lent(struct thread *thread, bool is_lent)
{
    if (!probes.accesses)
        probes_harvest(thread);
    profile_of(thread)->is_lent = is_lent;
}

static void module_unloaded(struct module *module)
{
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        tree_forget_code(&profile->tree, module->start, module->end);
}

// A thread that is about to sleep must not keep events from a phase that another thread may end meanwhile.
static void syscall_before(struct thread *thread, const struct syscall *call)
{
    (void)call;
    if (triggers_change_counting() || process.options.trace_calls)
        trace_drain(thread);
}

static void stop_and_drain(void)
{
    world_stop();
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        if (profile->thread)
            trace_drain(profile->thread);
}

// NULL drops the counts.
static void cut(const char *name)
{
    stop_and_drain();
    phases_cut(name);
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        phases_catch_up(profile);
    world_resume();
}

void callgraph_dump(const char *name)
{
    cut(name);
}

void callgraph_zero(void)
{
    cut(NULL);
}

void callgraph_set_instrumentation(bool on)
{
    stop_and_drain();
    if (on != is_instrumenting) {
        call_stack_resume();
        for (struct callgraph_thread *profile = profiles; profile; profile = profile->next) {
            if (!profile->thread)
                continue;
            probes_harvest(profile->thread);
            if (on) {
                observer_attach(profile->thread, false);
            } else {
                observer_detach(profile);
                cache_empty(profile->cache);
            }
        }
        is_instrumenting = on;
        probes_choose();
        probes_changed();
    }
    world_resume();
}

// The thread's trace is drained.
static void switch_collection(struct thread *thread, bool on)
{
    if (profile_of(thread)->is_switched_on == on)
        return;
    if (!probes.accesses)
        probes_harvest(thread);
    profile_of(thread)->is_switched_on = on;
    if (is_instrumenting)
        callgraph_observer.changed(thread);
}

static void count_switch(void)
{
    if (probes.accesses || ++switch_count <= SWITCHES_BY_HARVEST || !is_instrumenting)
        return;
    stop_and_drain();
    probes_choose();
    probes_changed();
    world_resume();
}

// MPI_Pcontrol: level 0 stops counting, 1 starts it, and 2 ends a phase. Other levels do nothing.
static void profiling_controlled(long level)
{
    if (level == 2)
        callgraph_dump("MPI_Pcontrol");
    if (level != 0 && level != 1)
        return;
    stop_and_drain();
    if (level)
        callgraph_set_instrumentation(true);
    collects_at_start = level;
    for (struct callgraph_thread *profile = profiles; profile; profile = profile->next)
        if (profile->thread)
            switch_collection(profile->thread, level);
    count_switch();
    world_resume();
}

static bool client_request(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    switch (request[0]) {
    case REQUEST_DUMP:
    case REQUEST_DUMP_AT: {
        char *name = request[0] == REQUEST_DUMP_AT && request[1] ? guest_string(request[1]) : NULL;
        callgraph_dump(name && *name ? name : "CALLGRIND_DUMP_STATS");
        free(name);
        break;
    }
    case REQUEST_ZERO:
        callgraph_zero();
        break;
    case REQUEST_TOGGLE_COLLECT:
        trace_drain(thread);
        switch_collection(thread, !profile_of(thread)->is_switched_on);
        count_switch();
        break;
    case REQUEST_START_INSTRUMENTATION:
    case REQUEST_STOP_INSTRUMENTATION:
        callgraph_set_instrumentation(request[0] == REQUEST_START_INSTRUMENTATION);
        break;
    default:
        return false;
    }
    *result = 0;
    return true;
}

const struct tool callgraph_tool = {
    .is_wanted = options_count_calls,
    .needs = {&call_stack_tool, &cache_tool},
    .before = &cache_tool,
    .wanted_probes = wanted_probes,
    .observer = &callgraph_observer,
    .start = start,
    .finish = finish,
    .checkpoint = checkpoint,
    .forked = forked,
    .thread_started = thread_started,
    .thread_ended = thread_ended,
    .thread_lent = thread_lent,
    .module_unloaded = module_unloaded,
    .syscall_before = syscall_before,
    .client_request = client_request,
    .profiling_controlled = profiling_controlled,
    .visit_recent_costs = recent_costs_visit,
    .commands = &callgraph_commands,
};
