// How a tool follows what the guest runs. Translated code only appends to a trace (see trace.h), and the observers
// hear of it later, when the trace is replayed. Any number may listen, in the order of their tools. Every callback is
// optional, and runs in the contexts of trace_drain().
#pragma once

#include "runtime/core/tool.h"
#include "runtime/core/trace.h"

struct shortcut;

struct trace_observer {
    // ---- Counts

    // With probes.accesses: a run of TRACE_BLOCK events, from `first` up to the next event of another kind.
    void (*blocks)(struct thread *thread, const uint64_t *first);
    // Ahead of each other event, and at the end of a replay: what thread_instructions() was at that moment.
    void (*counted)(struct thread *thread, uint64_t instructions);
    // The block's translation is being dropped, or its counts are due. Its thread's trace is drained. Without
    // probes.accesses, *block->executions says how often it has run since the last time.
    void (*harvest)(struct thread *owner, struct block_profile *block);
    // Whether `harvest` has any use for a block at that address. NULL for always.
    bool (*wants_executions)(uint64_t address);

    // ---- Calls, whose frames are in shadow_stack.h. Only the innermost segment of the current stack is running, and
    // the others are suspended. Every change is made between `changing` and `changed`.

    void (*changing)(struct thread *thread);
    void (*changed)(struct thread *thread);
    // The top frame is new. It is no call if the function was found already running. `arguments` may be NULL.
    void (*entered)(struct thread *thread, bool is_call, const uint64_t *arguments);
    void (*leaving)(struct thread *thread);
    // Also for a new segment, whose base then has no context or note.
    void (*resumed)(struct thread *thread);

    // A faster way to the same result, used while no other observer listens: replays the events up to TRACE_END, and
    // gives shadow_stack_apply() those that it cannot handle itself. Only one observer may have this, since it also
    // gives the right to the frames' `context` and `note`, and to the blocks' `tool_data`.
    void (*replay)(struct thread *thread, const uint64_t *next);
    // Faster still, where a port defines struct shortcut: emits code that does what `replay` would for one usual event,
    // which then never enters the trace. It is not used while blocks or arguments are traced.
    void (*emit_shortcut)(const struct shortcut *shortcut);
};

// Those that listen now, and then NULL. probes_choose() sets it.
extern const struct trace_observer *trace_observers[MOST_TOOLS + 1];

#define OBSERVERS_CALL(callback, ...)                                                                                  \
    do {                                                                                                               \
        for (const struct trace_observer *const *observer_ = trace_observers; *observer_; observer_++)                 \
            if ((*observer_)->callback)                                                                                \
                (*observer_)->callback(__VA_ARGS__);                                                                   \
    } while (0)
