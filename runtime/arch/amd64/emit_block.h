// What the files of the port that emit a block share, beyond emitter.h.
#pragma once

#include "runtime/arch/amd64/emitter.h"
#include "runtime/arch/amd64/transfer.h"

static inline const uint8_t *guest_bytes(const struct emitter *emitter)
{
    return emitter->source->bytes + (emitter->instruction->address - emitter->source->destination.pc);
}

static inline bool follows_accesses(const struct block_source *source)
{
    return source->traces_accesses || source->has_inline_accesses;
}

// ---- emit_copy.c

void emit_copy(struct emitter *emitter);
// Such an instruction changes the base of %gs too, so it ends its block.
bool loads_gs_selector(const struct instruction *instruction);

// ---- emit_profile.c

// A counter in memory would hold a tight loop to the pace of its own updates, so the loop counts in a register. These
// start that if they can, and emit into `code` what ends it, without changing the emitter's state.
void emit_loop_count_start(struct emitter *emitter);
void emit_loop_count_end(const struct emitter *emitter, struct area *code);
// With an indirect branch's target in %rcx.
void emit_block_event_end(struct emitter *emitter);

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
