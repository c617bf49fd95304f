// What the port, and the instrumenters of tools, emit a fragment with on ppc64le.
//
// Power has no absolute addressing, and no jump that leaves LR and CTR alone but through TAR. So translated code keeps
// two registers for itself: r13 points at its thread, and TAR carries its indirect jumps. A block also borrows
// registers that none of its instructions use. A probe puts the condition register back as soon as it is done. Between
// fragments every register of the guest's but r13 is exact.
//
// All code is in the hot area, within reach of a direct jump. The cold area holds the records of exits.
#pragma once

#include "runtime/arch/ppc64le/decode.h"
#include "runtime/arch/ppc64le/emit.h"
#include "runtime/core/port.h"

enum { THREAD = R13, SCRATCH_FOR_PROBES = 1 << ADDRESS | 1 << VALUE | 1 << SPARE | 1 << CONDITIONS };

// A field of the thread or its engine.
static inline struct memory variable(const struct emitter *emitter, const void *field)
{
    return memory_at(THREAD, (const uint8_t *)field - (const uint8_t *)emitter->thread);
}

// Spills the register if it is not spilled yet, and returns it. Not on a path that can be skipped and then rejoins.
int emitter_scratch(struct emitter *emitter, enum scratch which);
// Where the guest's value of a register is while that serves as scratch; otherwise NULL.
const uint64_t *emitter_spilled(const struct emitter *emitter, int reg);
void emitter_hold_for_probes(struct emitter *emitter);
// Takes all the registers back, on the way out of the fragment. Code that follows is on another path, and still
// holds them.
void emit_release(const struct emitter *emitter);
// Around code that changes field 0 of the condition register.
void emit_save_conditions(struct emitter *emitter);
void emit_restore_conditions(const struct emitter *emitter);

// Stores a constant in a field of the thread or its engine.
void emit_set(struct emitter *emitter, unsigned size, const void *field, uint64_t value);
// Leaves the address of the instruction's access in the scratch register `which`, and returns that.
int emit_address(struct emitter *emitter, enum scratch which);
// What is emitted next may fault for the current instruction.
void emitter_add_site(struct emitter *emitter);

// Leaves for the precise version, at that instruction or at PRECISE_FROM_START, with the probes' registers held.
void emit_way_to_precise(struct emitter *emitter, unsigned entry);
