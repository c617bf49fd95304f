// The few instructions that this tool's probes are made of, so that each probe is written once for all architectures.
// A probe computes in one borrowed register, its accumulator, and keeps whatever else it needs in cells.
#pragma once

#include "runtime/core/instrumenter.h"

struct operand {
    enum {
        OPERAND_CONSTANT,
        OPERAND_CELL,     // at `number`: a word of the thread's state or of a code_cell()
        OPERAND_REGISTER, // the guest's, which may be COUNT_REGISTER
        OPERAND_LOCAL,    // the guest's memory, at `number` from that register
        OPERAND_STATIC,   // the guest's memory at `number`
    } kind;
    uint8_t reg;
    bool is_narrow; // its low 32 bits, sign-extended
    int64_t number;
};

static inline struct operand operand_constant(int64_t number)
{
    return (struct operand){.kind = OPERAND_CONSTANT, .number = number};
}

static inline struct operand operand_cell(const void *cell)
{
    return (struct operand){.kind = OPERAND_CELL, .number = (int64_t)cell};
}

static inline struct operand operand_register(unsigned reg)
{
    return (struct operand){.kind = OPERAND_REGISTER, .reg = reg};
}

// All that follows comes between these two, but for probe_set(). `is_after` is for AFTER_INSTRUCTION.
void probe_begin(struct emitter *emitter, bool is_after);
void probe_end(struct emitter *emitter);
void probe_set(struct emitter *emitter, uint64_t *cell, int32_t value);

void probe_load(struct emitter *emitter, struct operand operand);
// The address of the current instruction's one access, plus a constant that the first of these allows. It allows 0.
bool probe_can_offset_address(const struct emitter *emitter, int64_t offset);
void probe_load_address(struct emitter *emitter, int64_t offset);
// Replaces an address of the runtime's own with the word that is `offset` bytes from there.
void probe_dereference(struct emitter *emitter, int16_t offset);
void probe_store(struct emitter *emitter, const void *cell);

// Any cell can be added, and any constant of 32 bits.
bool probe_can_add(const struct emitter *emitter, struct operand operand);
void probe_add(struct emitter *emitter, struct operand operand);
// Any but a constant, if it can be added.
void probe_subtract(struct emitter *emitter, struct operand operand);
// By a cell, or a constant of 32 bits.
void probe_multiply(struct emitter *emitter, struct operand operand);
void probe_mask(struct emitter *emitter, uint16_t mask);
// Of a number that is not negative.
void probe_shift_right(struct emitter *emitter, unsigned bits);

// Forward jumps, for probe_land(). The limit is a cell or a positive constant of 32 bits, and is compared unsigned.
enum jump_condition { JUMP_ALWAYS, JUMP_IF_ZERO, JUMP_IF_NOT_ZERO, JUMP_IF_NEGATIVE };
uint8_t *probe_jump(struct emitter *emitter, enum jump_condition condition);
uint8_t *probe_add_and_jump_if_negative(struct emitter *emitter, struct operand operand);
uint8_t *probe_jump_unless_below(struct emitter *emitter, struct operand limit);
// Likewise for a register of the guest. It may change the accumulator.
uint8_t *probe_jump_unless_register_below(struct emitter *emitter, unsigned reg, int32_t limit);
// Unless the accumulator is above that register of the guest.
uint8_t *probe_jump_unless_above(struct emitter *emitter, unsigned reg);
void probe_land(struct emitter *emitter, uint8_t *jump);

// Code between these two is reached only by jumps, and then goes on with what follows it.
struct cold_path {
    struct area *hot;
    uint8_t *skip;
};
struct cold_path probe_begin_cold(struct emitter *emitter);
void probe_end_cold(struct emitter *emitter, struct cold_path path);
