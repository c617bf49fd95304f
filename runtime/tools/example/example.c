// A small tool to copy from: `mpigrind --extra-tool=example PROGRAM` logs what each thread has done. It shows the three
// ways in which a tool sees the guest: events, the trace, and code of its own in blocks. See docs/tools.md.
//
// count_indirect_call() runs in lean context, so this file is built without vector instructions.
#include <inttypes.h>

#include "runtime/core/calls/observer.h"
#include "runtime/core/port.h"
#include "runtime/findings/output.h"
#include "runtime/services/allocations/allocations.h"

struct tally {
    uint64_t heap_blocks, heap_bytes, calls, indirect_calls;
};

THREAD_STATE(struct tally, tally_of);
DEFINE_THREAD_STATE(struct tally, tally_of);

// ---- Events

static void allocated(struct thread *thread, uint64_t start, uint64_t size, uint64_t site)
{
    (void)start, (void)site;
    tally_of(thread)->heap_blocks++;
    tally_of(thread)->heap_bytes += size;
}

static void log_tally(struct thread *thread)
{
    const struct tally *tally = tally_of(thread);
    log_line("example: thread %u ran %" PRIu64 " instructions, made %" PRIu64 " calls (%" PRIu64 " indirect), "
             "and got %" PRIu64 " heap blocks of %" PRIu64 " bytes",
             thread->number, thread_instructions(thread), tally->calls, tally->indirect_calls, tally->heap_blocks,
             tally->heap_bytes);
}

static void finish(struct thread *thread, const struct ending *ending)
{
    (void)ending;
    for (thread = world_threads(); thread; thread = thread->next)
        log_tally(thread);
}

// ---- The trace

static struct probe_set wanted_probes(void)
{
    return (struct probe_set){.calls = true, .counts = true};
}

static void entered(struct thread *thread, bool is_call, const uint64_t *arguments)
{
    (void)arguments;
    tally_of(thread)->calls += is_call;
}

// ---- Code in blocks

static void count_indirect_call(struct thread *thread, const struct service *service)
{
    (void)service;
    tally_of(thread)->indirect_calls++;
}

static void before_instruction(struct emitter *emitter)
{
    if (emitter->instruction->flow == FLOW_INDIRECT_CALL && mode_is_counted(emitter->mode))
        arch_emit_call(emitter, (struct service){.function = count_indirect_call});
}

const struct tool example_tool = {
    .name = "example",
    .needs = {&call_stack_tool, &allocations_tool},
    .wanted_probes = wanted_probes,
    .observer = &(const struct trace_observer){.entered = entered},
    .instrumenter = &(const struct instrumenter){.emit[BEFORE_INSTRUCTION] = before_instruction},
    .allocated = allocated,
    .thread_ended = log_tally,
    .finish = finish,
};
