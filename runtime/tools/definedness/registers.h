// The shadow of a thread's registers: 8-byte cells with a set bit for each undefined bit, in the architecture's
// layout. General register n is cell n and taint bit n. A taint bit is set exactly while its cells are not all zero.
// Lean context.
#pragma once

#include "runtime/tools/definedness/plan.h"

struct register_shadow {
    uint64_t cells[ARCH_CELL_COUNT];
    origin_id origins[ARCH_CELL_COUNT]; // meaningful for cells that are not zero
    struct interrupted_shadow *interrupted;
    struct {
        uint64_t address, parts;
    } tainted_image; // the last memory that many registers were saved to at once, and its parts with undefined bits
};

THREAD_STATE(struct register_shadow, register_shadow_of);

static inline void taint_set(struct thread *thread, unsigned bit, bool tainted)
{
    uint32_t *word = &thread->taint.words[bit / 32];
    *word = (*word & ~(1U << bit % 32)) | (tainted ? 1U << bit % 32 : 0);
}

// After a change to these cells.
void taint_refresh(struct thread *thread, unsigned first_cell, unsigned count);

void cells_define(struct thread *thread, unsigned first_cell, unsigned count);
// Defines every cell of the parts whose taint bits are given.
void registers_define(struct thread *thread, struct taint_mask parts);

// Replaces a whole general register other than the stack pointer.
static inline void gpr_set(struct thread *thread, unsigned gpr, uint64_t undefined, origin_id origin)
{
    register_shadow_of(thread)->cells[gpr] = undefined;
    register_shadow_of(thread)->origins[gpr] = origin;
    taint_set(thread, gpr % 32, undefined != 0);
}

// The undefined bits of a register operand of at most 8 bytes.
static inline uint64_t register_word(const struct thread *thread, struct operand operand)
{
    return register_shadow_of(thread)->cells[operand.place / 8] >> operand.place % 8 * 8 & ones(operand.size * 8);
}

// Returns the union of the operand's words.
uint64_t register_read(const struct thread *thread, struct operand operand, uint64_t *undefined, origin_id *origins);
// `origins` has one for each word, and is read only when origins are tracked.
void register_write(struct thread *thread, struct operand operand, const uint64_t *undefined, const origin_id *origins);
void register_define(struct thread *thread, struct operand operand);

// The flags that are undefined, with the architecture's notes on them, which lie outside FLAG_ALL.
static inline uint64_t flags_undefined(const struct thread *thread)
{
    return register_shadow_of(thread)->cells[ARCH_FLAGS_CELL];
}

static inline struct word flag_truth(const struct thread *thread, uint64_t flag)
{
    return word_of((arch_flags(&thread->registers) & flag) != 0, (flags_undefined(thread) & flag) != 0);
}

// `undefined` holds some of the `written` flags, and notes.
static inline void flags_write(struct thread *thread, uint32_t written, uint64_t undefined, origin_id origin)
{
    struct register_shadow *shadow = register_shadow_of(thread);
    uint64_t flags = (shadow->cells[ARCH_FLAGS_CELL] & FLAG_ALL & ~written) | undefined;
    shadow->cells[ARCH_FLAGS_CELL] = flags & FLAG_ALL ? flags : 0;
    if (undefined & FLAG_ALL)
        shadow->origins[ARCH_FLAGS_CELL] = origin;
    taint_set(thread, arch_part_of(ARCH_FLAGS_CELL).bit, flags & FLAG_ALL);
}

// The architecture provides this: the live contents of an OPERAND_REGISTER, in whole words.
void arch_register_values(struct operand operand, uint64_t values[VALUE_WORDS]);
