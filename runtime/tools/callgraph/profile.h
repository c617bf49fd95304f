// A thread's profile, and what the files of this folder do with it. A function here runs on the thread itself, in
// hook or host context, or else with the world stopped.
#pragma once

#include <stdatomic.h>

#include "runtime/core/calls/shadow_stack.h"
#include "runtime/services/costs/cost_table.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/callgraph/context_tree.h"

// An ended thread's profile goes on in the next new thread, so their number is that of the threads alive at once.
struct callgraph_thread {
    struct context_tree tree;
    struct cost_table instructions; // by code_ref
    struct cache_thread *cache;
    struct node *holding;  // takes the costs of a frame that has no context to take them directly
    bool is_switched_on;   // by the options or the program...
    bool is_toggled;       // ...and the reverse of that, inside a --toggle-collect function
    unsigned traced_depth; // of calls, while --trace-calls logs them
    uint64_t binding;      // changes when the contexts in the thread's frames stop being valid
    size_t cuts_seen;
    uint32_t thread_number;
    struct thread *thread;     // NULL while it waits for one
    const struct thread *home; // which each of its threads has been, since threads that share a code cache share that
    bool is_lent;              // its thread runs the child of a vfork
    struct callgraph_thread *next;
};

// What a shortcut has to reach with no register.
struct replay_state {
    struct callgraph_thread *profile;
    uint64_t charged;      // thread_instructions(), as far as they have been given to a context
    struct node **buckets; // the tree's
    uint64_t bucket_offset_mask;
};

THREAD_STATE(struct replay_state, replay_state_of);

// NULL before the thread has started and after it has ended.
static inline struct callgraph_thread *profile_of(const struct thread *thread)
{
    return replay_state_of(thread)->profile;
}

static inline bool profile_is_collecting(const struct callgraph_thread *profile)
{
    return profile->is_switched_on != profile->is_toggled;
}

// ---- observer.c

extern const struct trace_observer callgraph_observer;

// Starts to follow the thread's frames. `is_new` counts the top one as called.
void observer_attach(struct thread *thread, bool is_new);
// With the trace drained, and before the frames are freed or left to themselves.
void observer_detach(struct callgraph_thread *profile);

// Visits every node that a frame of the thread refers to, suspended ones too.
typedef void context_visitor(const struct node *node, void *argument);
void observer_visit_contexts(const struct thread *thread, context_visitor *visit, void *argument);

// Absent where the port has no shortcuts.
void arch_emit_call_graph_shortcut(const struct shortcut *shortcut) __attribute__((weak));

// ---- pruning.c

// Between events: makes room in a tree that has passed its limit.
void profile_prune(struct thread *thread);

// ---- triggers.c

enum trigger {
    TRIGGER_TOGGLE = 1,
    TRIGGER_DUMP_BEFORE = 2,
    TRIGGER_DUMP_AFTER = 4,
    TRIGGER_ZERO_BEFORE = 8,
    TRIGGER_TRACE = 16,
};

// Whether the options name a function that changes what is counted.
bool triggers_change_counting(void);
// The triggers that the options give the function at `address`.
uint32_t triggers_of(uint64_t address);
// With the world stopped: tells the user of each option that has named no function.
void triggers_note_unmatched(void);
// At the start and the end of a function's outermost call.
void triggers_enter(struct callgraph_thread *profile, const struct function *function, bool is_call);
void triggers_leave(struct callgraph_thread *profile, const struct function *function);

// ---- phases.c

// Ends the phase of every thread: with a dump of this name, or with NULL by dropping its counts. Each profile acts
// on it at its next phases_catch_up(). Any thread.
void phases_cut(const char *name);
void phases_catch_up(struct callgraph_thread *profile);
extern atomic_size_t phases_cut_count;
static inline bool phases_are_behind(const struct callgraph_thread *profile)
{
    return profile->cuts_seen != atomic_load_explicit(&phases_cut_count, memory_order_relaxed);
}

// Writes the counts so far as part of the current phase, and zeroes them.
void phases_flush(struct callgraph_thread *profile);
// With the world stopped: writes them and keeps them.
void phases_snapshot(struct callgraph_thread *profile);
void phases_discard(struct callgraph_thread *profile);
// For the child of a fork.
void phases_restart(void);

// ---- profile_writer.c

void profile_write(struct callgraph_thread *profile, uint32_t phase, const char *phase_name);

// ---- recent_costs.c

// Answers visit_recent_costs.
size_t recent_costs_visit(struct thread *thread, cost_visitor *visit, void *context);

// ---- call_trace.c

// `arguments` are the argument registers, or NULL.
void call_trace_enter(const struct callgraph_thread *profile, uint64_t function, const uint64_t *arguments);
void call_trace_leave(const struct callgraph_thread *profile, uint64_t function);
// The caller frees it.
char *call_trace_name(uint64_t function);
