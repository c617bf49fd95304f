// What the port, and the instrumenters of tools, emit a block with on amd64.
//
// A block borrows two registers that none of its instructions use, and spills each when it first needs it. The
// flags are saved only where they are live and a probe would change them, and come back just before an instruction
// needs them. A block's precise version holds the same registers throughout and never leaves the flags saved, so
// the clean version can jump into it ahead of any instruction.
#pragma once

#include "runtime/arch/amd64/emit.h"
#include "runtime/core/port.h"

enum { TEMPORARY, TRACE_POINTER, LOOP_COUNT = TRACE_POINTER };

// Spills the register if it is not spilled yet, and returns it.
int emitter_scratch(struct emitter *emitter, unsigned which);
// Where the guest's value of a register is while that serves as scratch; otherwise NULL.
const uint64_t *emitter_spilled(const struct emitter *emitter, int reg);
// Takes them back, but for those whose bits of enum site_state are in `kept`.
void emitter_release_scratch(struct emitter *emitter, uint8_t kept);
// Lets the code that follows change the flags, as they stand ahead of the current instruction.
void emitter_free_flags(struct emitter *emitter);
void emitter_restore_flags(struct emitter *emitter);
// Emits into `code` what brings saved flags back, without changing the emitter's state.
void emitter_emit_flags_restore(const struct emitter *emitter, struct area *code);
// A service call that keeps the block's unfinished trace event whole.
void emitter_call(struct emitter *emitter, struct area *code, struct service service);
// The code that follows may fault for the current instruction.
void emitter_add_site(struct emitter *emitter, uint8_t extra_state, int borrowed);

// The guest's operand for an access, with an address relative to the instruction made whole.
struct memory operand_memory(const struct emitter *emitter, const struct instruction *instruction, unsigned operand);
// The same address without %fs and within reach, by way of `scratch` if need be.
struct memory emitter_reachable(struct emitter *emitter, struct memory memory, int scratch);
bool memory_is_reachable(const struct emitter *emitter, struct memory memory);

// For a gather or scatter: its number of lanes; saving its indexes; and then the address of one lane.
unsigned gather_lanes(const struct instruction *instruction, const struct access *access);
void emit_save_lane_indexes(struct emitter *emitter, const struct access *access);
struct memory emit_lane_address(struct emitter *emitter, const struct access *access, unsigned lane);

// Or, with the mask saved too: the address in the first scratch register, which is 0 for a lane that is off.
void emit_save_lanes(struct emitter *emitter, const struct access *access);
void emit_active_lane_address(struct emitter *emitter, const struct access *access, unsigned lane);
// How many of the block_profile's accesses an instruction's access stands for.
unsigned traced_access_count(const struct instruction *instruction, const struct access *access);

// Around a repeated string instruction whose block has a `repetition`, which is the data of that service. The service
// may then ask for the pieces that were done, each with an address for every access.
void emit_repetition_start(struct emitter *emitter);
void emit_repetition_end(struct emitter *emitter, void (*function)(struct thread *, const struct service *));
struct repetition {
    uint64_t piece_count, starts[2];
    int64_t step;
};
struct repetition repetition_of(const struct thread *thread, const struct service *service);

// Makes emitter->arch.spare a vector register that probes may use, if the block has one. Not in a precise version.
void emitter_spill_vector(struct emitter *emitter);
// Cold code that goes on in the precise version, at that instruction or at PRECISE_FROM_START.
void emit_way_to_precise(struct emitter *emitter, unsigned entry);
// Whether the instruction at `index` may move to another stack.
bool may_switch_stacks(const struct block_source *source, unsigned index);

// With shadow_plane.is_used, %gs holds SHADOW_OFFSET.
static inline struct memory shadow_operand(struct memory memory)
{
    memory.segment = SEGMENT_GS;
    return memory;
}
