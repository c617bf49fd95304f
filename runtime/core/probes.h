// Which probes translated code carries, and the tools' routines behind them. A tool fills in its part from its
// start callback.
#pragma once

#include "common/containers/arena.h"
#include "runtime/core/thread.h"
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
    // Lean context: the thread is at the entry of a function of MPI, coming from outside the library.
    void (*entering_mpi)(const struct thread *thread);
    // Checked code takes the precise step before every instruction.
    bool steps_everywhere;
};

struct probes {
    const struct memory_probes *memory; // NULL without memory checking
    bool calls;                         // call events in the trace
    bool calls_paused;                  // ...but none for now: see call_stack_resume()
    bool call_arguments;                // ...with their arguments
    bool counts;                        // thread->instructions and each block's executions
    bool accesses;                      // block events in the trace
    bool branches;                      // ...with where each conditional or indirect branch went
    // With `counts`: a block's translation is being dropped, or its thread or the process is finishing. Its trace
    // is drained. The tool takes the counts and zeroes them.
    void (*harvest_block)(struct thread *owner, struct block_profile *block);
    // Whether the executions of a block at that address are of any use. If not, translated code leaves them at 0.
    bool (*wants_executions)(uint64_t address);
};

extern struct probes probes;

// Host context, after changing `probes`: every thread translates afresh.
void probes_changed(void);
// For the service thread, several times a second: a thread that has left its start-up behind drops that code.
void caches_tidy(void);
// With the world stopped: calls probes.harvest_block on each of the thread's blocks.
void probes_harvest(struct thread *owner);
