// The code that the memory checker adds to blocks. Host context, unless a function says lean.
//
// The clean version of a block runs an instruction as it is while the registers that it touches are untainted, the
// bytes that it reads have zero shadow, and those that it writes are at most undefined (which the probe then clears).
// Otherwise the block goes on in its precise version, where the precise step runs just before the instruction and gives
// it its whole effect on shadow state. Both versions mark new stack frames undefined.
#pragma once

#include "arch_probes.h"
#include "common/containers/map.h"
#include "runtime/core/port.h"
#include "runtime/tools/definedness/definedness.h"

extern const struct instrumenter memory_instrumenter;

// Set at the start, or with the world stopped and followed by probes_changed().
extern struct memory_probes {
    // definedness_plan() and definedness_step(), or what wraps them.
    const void *(*plan)(struct arena *arena, const struct instruction *instruction, enum check_level level);
    void (*step)(struct thread *thread, const void *plan);
    bool reports_every_frame; // no frame is marked inline, so that each has an origin
    bool steps_everywhere;    // checked code takes the precise step before every instruction
} memory_probes;

// How a function uses its stack frame.
struct frame_facts {
    bool uses_red_zone : 1;   // it may keep data below the stack pointer
    bool escapes : 1;         // it may take the address of something in the frame
    bool allocates : 1;       // it may grow its frame by amounts known only at run time
    bool spares_red_zone : 1; // between its prologue and its epilogue, it surely keeps nothing there
    bool is_known : 1;        // set in the table, where 0 stands for no entry
    uint8_t exposed;          // the bytes of its red zone whose address it may take
    uint32_t size;            // below the frame pointer; 0 if it has none
};

struct probe_state {
    // Of the block that is being emitted.
    enum check_level level;
    struct frame_facts frame;

    uint64_t previous_stack_pointer; // saved ahead of an instruction that moves it by an amount known only then
    struct map frames;               // struct frame_facts, by the code_ref of a function
    struct arch_probe_state arch;
};

THREAD_STATE(struct probe_state, probe_state_of);

static inline struct probe_state *checks_of(const struct emitter *emitter)
{
    return probe_state_of(emitter->thread);
}

static inline bool is_probed(enum check_level level, const struct instruction *instruction)
{
    return level >= CHECK_LOADER ? instruction->access_count : level && writes_memory(instruction);
}

// With the world stopped: how many bytes below the thread's stack pointer may hold data in use. The rest is what
// functions that have returned left there.
unsigned probes_red_zone_in_use(struct thread *thread);

// ---- probe_calls.c: what the probes call. Lean.

// data: the plan.
void service_step(struct thread *thread, const struct service *service);
// As service_step, after emitter_describe_scratch(), since the step of a branch looks at the code beyond its block.
void service_exact_step(struct thread *thread, const struct service *service);
// Marks numbers[1] bytes undefined, from numbers[0] bytes above the stack pointer.
void service_mark_frame(struct thread *thread, const struct service *service);
// Marks numbers[1] bytes released, from numbers[0] bytes above the register numbers[2].
void service_release_frame(struct thread *thread, const struct service *service);

// ---- Each architecture provides the rest, in its folder here. arch_probes.h has the types and constants.

// Fills in the constants that the probes read.
void arch_probes_start(struct arch_probe_state *state);
struct frame_facts arch_frame_facts(uint64_t start, uint64_t end);

// For a block whose level is not CHECK_NOTHING, at the points of instrumenter.h.
void arch_plan_checks(struct emitter *emitter);
// Leaves for the precise version if any of those registers is tainted. NULL where registers are not followed.
void arch_emit_taint_guard(struct emitter *emitter, const struct taint_mask *touched);
void arch_emit_checks(struct emitter *emitter);

// For code whose level is at least CHECK_LOADER: around an instruction, at a function's entry, and at its return.
void arch_emit_frame_before(struct emitter *emitter);
void arch_emit_frame_after(struct emitter *emitter);
void arch_emit_red_zone_mark(struct emitter *emitter);
void arch_emit_red_zone_release(struct emitter *emitter);
