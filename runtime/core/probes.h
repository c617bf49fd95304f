// What translated code counts and records for the tools. Each tool says what it wants (see struct probe_set), and the
// code carries the union. Tools add code of their own by instrumenter.h.
#pragma once

#include "runtime/core/tool.h"
#include "runtime/core/trace.h"

struct probes {
    bool calls;         // call stacks are kept: see call_stack.h
    bool calls_paused;  // ...but no tool wants call events for now, so stacks come from unwinding
    bool has_shortcuts; // the usual call events are applied as they happen: see struct trace_observer
    // The union of what the tools want: see struct probe_set.
    bool call_arguments, counts, accesses, branches, inline_accesses;
};

extern struct probes probes;

// Asks the tools what they want now. While the guest runs, call it with the world stopped and every trace drained, and
// then call probes_changed(). Harvest first if an observer comes or goes.
void probes_choose(void);
// Host context: every thread translates afresh.
void probes_changed(void);
// For the service thread, several times a second: a thread that has left its start-up behind drops that code.
void caches_trim(void);
// On the thread itself or with the world stopped: hands the counts of each of its blocks to the observers.
void probes_harvest(struct thread *owner);
// The same for one block, whose executions are then zero.
void probes_harvest_block(struct thread *owner, struct block_profile *block);
// Whether any observer has a use for the executions of a block at that address.
bool probes_want_executions(uint64_t address);

// Whether the block's event ends with the outcome of its branch.
static inline bool trace_has_outcome(const struct block_profile *block)
{
    enum flow flow = block->last_flow;
    return probes.branches && (flow == FLOW_BRANCH || flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL);
}

// The length of the block's event.
static inline unsigned trace_block_words(const struct block_profile *block)
{
    return 1 + block_address_words(block) + trace_has_outcome(block);
}
