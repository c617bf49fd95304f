// The state of one block's emission, shared by the files that copy its instructions and add its probes.
//
// A block borrows two registers that none of its instructions use, and sets each aside when it first needs it. The
// flags are saved only where they are live and a probe would change them, and come back just before an instruction
// needs them. A block's precise version holds the same registers throughout and never leaves the flags saved, so
// the clean version can jump into it ahead of any instruction.
#pragma once

#include "runtime/arch/amd64/transfer.h"
#include "runtime/core/port.h"
#include "runtime/services/shadow/shadow.h"

enum { TEMPORARY, TRACE_POINTER, LOOP_COUNT = TRACE_POINTER };

// The shadow test of an access, or of several that touch. It comes ahead of the instruction `anchor`.
struct probe {
    struct memory memory; // with the registers as they are there
    uint16_t size;
    uint8_t kind; // ACCESS_WRITE if it may define the bytes, else ACCESS_READ
    uint8_t shape, operand;
    uint8_t anchor;
    bool is_push;
};

// A vector register that the block replaces before it reads it. Its value is set aside for a signal handler to see,
// but comes back only then, or on the way to the precise version.
struct spare_vector {
    uint8_t number;
    uint8_t size;        // as the replacing instruction has it; 0 if there is no such register
    uint8_t width;       // of the tests: 16 or 32 bytes
    uint8_t replaced_by; // the instruction's index
};

struct emitter {
    struct engine *engine;
    struct area *code;
    const struct block_source *source;
    struct code_block *block;
    bool precise;
    unsigned index; // of the instruction being emitted
    uint8_t state;  // enum site_state
    uint8_t *loop_head;
    uint8_t loop_state; // the scratch registers that stay set aside around the loop
    struct spare_vector spare;
    uint32_t event_size, event_used; // of the block's trace event

    unsigned probe_count, failure_count, site_count;

    struct probe probes[2 * BLOCK_MAX_INSTRUCTIONS];
    uint8_t *failures[256]; // jumps to be pointed at this instruction's way to the precise step
    struct fault_site sites[2 * BLOCK_MAX_INSTRUCTIONS + 8];
};

static inline const struct instruction *current_instruction(const struct emitter *emitter)
{
    return &emitter->source->instructions[emitter->index];
}

static inline const uint8_t *guest_bytes(const struct emitter *emitter)
{
    return emitter->source->bytes + (current_instruction(emitter)->address - emitter->source->destination.pc);
}

// ---- emit_copy.c

void emit_copy(struct emitter *emitter);
// Such an instruction changes the base of %gs too, so it ends its block.
bool loads_gs_selector(const struct instruction *instruction);

// ---- emitter.c

// Sets the register aside if it is not yet, and returns it.
int emitter_scratch(struct emitter *emitter, unsigned which);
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

// ---- plan_probes.c

void plan_probes(struct emitter *emitter);
struct spare_vector find_spare_vector(const struct block_source *source, unsigned index);

// ---- emit_checks.c

// At the entry of a clean block: leaves for the precise version if any register that it touches is tainted.
void emit_taint_guard(struct emitter *emitter);
// Ahead of the current instruction.
void emit_checks(struct emitter *emitter);

// ---- emit_moves.c

// In a precise block's cold code, with the flags free: does what the plan's step would if that is simple, and goes
// back to the current place. Otherwise the code runs on to what is emitted next.
void emit_shortcut(struct emitter *emitter, const void *plan);

// ---- emit_frames.c

// Around an instruction that may grow the stack.
void emit_frame_before(struct emitter *emitter);
void emit_frame_after(struct emitter *emitter);
// Whether the instruction at `index` may move to another stack.
bool may_switch_stacks(const struct block_source *source, unsigned index);

// ---- emit_profile.c

// How many addresses an access puts in its block's trace event.
unsigned traced_access_count(const struct instruction *instruction, const struct access *access);
// Makes the block's profile, and works out the size of its trace event.
void plan_profile(struct emitter *emitter);
void emit_counters(struct emitter *emitter);
// A counter in memory would hold a tight loop to the pace of its own updates, so the loop counts in a register. These
// start that if they can, and emit into `code` what ends it, without changing the emitter's state.
void emit_loop_count_start(struct emitter *emitter);
void emit_loop_count_end(const struct emitter *emitter, struct area *code);
void emit_block_event_start(struct emitter *emitter);
void emit_access_trace(struct emitter *emitter);
// With an indirect branch's target in %rcx.
void emit_block_event_end(struct emitter *emitter);
// After a block that ends in a repeated string instruction.
void emit_repetition_trace(struct emitter *emitter);

// ---- emit_block.c

// The condition code of a conditional branch; -1 for loop and jrcxz...
int branch_condition(const struct instruction *instruction);
// ...which this copies, for emit_land() to say where the copy goes when taken.
uint8_t *emit_counting_branch(struct emitter *emitter);

// ---- lean_arch.c

// Appends the data of the string instruction that has just run to the trace. data: its profile. numbers[0]: the size
// of an element; [1]: the pointer register of each access, a byte each; [2]: likewise its enum segment.
void service_repetition(struct thread *thread, const struct service *service);
// Around one guest instruction: %gs gets the guest's base, and then the runtime's again. `service` may be NULL. The
// second is safe in a signal handler.
void service_lend_gs(struct thread *thread, const struct service *service);
void service_reclaim_gs(struct thread *thread, const struct service *service);
