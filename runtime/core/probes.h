// Which probes translated code carries, and the tools' routines behind them. A tool fills in its part from its
// start callback.
#pragma once

#include "common/containers/arena.h"
#include "runtime/core/tool.h"
#include "runtime/core/trace.h"

enum check_level {
    CHECK_NOTHING,
    CHECK_STORES_DEFINE, // nothing is reported, registers are not followed, and stores make their bytes defined
    CHECK_VDSO,          // as CHECK_STORES_DEFINE, and the registers that it writes become defined too
    CHECK_LOADER,        // as CHECK_ALL, but vector loads pass as defined: ld.so's string routines over-read
    CHECK_ALL,
};

// Clean code runs an instruction as it is while the registers that it touches are untainted, the bytes that it
// reads have zero shadow, and those that it writes are at most undefined (which the probe then clears). Otherwise
// the precise step runs just before the instruction and gives it its whole effect on shadow state. Either way the
// translator itself marks new stack frames undefined.
struct memory_probes {
    // The taint bits of everything that the instruction reads or writes. Called for every instruction translated.
    struct taint_mask (*touched)(const struct instruction *instruction);
    // Whatever `step` needs to know of the instruction.
    const void *(*plan)(struct arena *arena, const struct instruction *instruction, enum check_level level);
    // Lean context, with thread->registers.pc at the instruction.
    void (*step)(struct thread *thread, const void *plan);
    // Lean context: the stack grew over these bytes. Small frames are marked inline instead, unless...
    void (*stack_grew)(struct thread *thread, uint64_t start, uint64_t size);
    // ...this is set, so that every frame has an origin. thread->registers.pc is then at the instruction.
    bool reports_every_frame;
    // Lean context: marks a large frame as released.
    void (*frame_released)(uint64_t start, uint64_t size);
    // Lean context: the stack pointer rose over these bytes, perhaps on its way to another stack.
    void (*stack_abandoned)(struct thread *thread, uint64_t start, uint64_t end);
    // Checked code takes the precise step before every instruction.
    bool steps_everywhere;
};

struct probes {
    const struct memory_probes *memory; // NULL without memory checking
    bool calls;                         // call stacks are kept: see call_stack.h
    bool calls_paused;                  // ...but no tool wants call events for now, so stacks come from unwinding
    // The union of what the tools want: see struct probe_set.
    bool call_arguments, counts, accesses, branches;
};

extern struct probes probes;

// Asks the tools what they want now. While the guest runs, call it with the world stopped and every trace drained, and
// then call probes_changed(). Harvest first if an observer comes or goes.
void probes_choose(void);
// Host context: every thread translates afresh.
void probes_changed(void);
// For the service thread, several times a second: a thread that has left its start-up behind drops that code.
void caches_tidy(void);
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
