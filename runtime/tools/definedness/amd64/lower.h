// Lowers a decoded instruction to a plan, by the form that its row names. Host context.
#pragma once

#include "runtime/tools/definedness/amd64/table.h"

struct lowering {
    struct arena *arena;
    const struct instruction *instruction;
    const ZydisDecodedInstruction *decoded;
    const ZydisDecodedOperand *operands;
    const struct row *row;
    struct step_plan *plan;
};

static inline const struct row *row_of(const ZydisDecodedInstruction *decoded)
{
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && decoded->mnemonic == ZYDIS_MNEMONIC_MOVSD)
        return &rule_table[ZYDIS_MNEMONIC_MOVSQ];
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && decoded->mnemonic == ZYDIS_MNEMONIC_CMPSD)
        return &rule_table[ZYDIS_MNEMONIC_CMPSQ];
    return &rule_table[decoded->mnemonic];
}

// The number of an xmm, ymm or zmm register, or -1.
static inline int vector_of(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31 ? (int)(reg - ZYDIS_REGISTER_XMM0) % 32 : -1;
}

static inline bool is_mask_register(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_K0 && reg <= ZYDIS_REGISTER_K7;
}

static inline bool is_mmx_register(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_MM0 && reg <= ZYDIS_REGISTER_MM7;
}

// ZYDIS_REGISTER_NONE for another kind of operand.
static inline ZydisRegister register_in(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

static inline bool is_written(const ZydisDecodedOperand *operand)
{
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

// Whether a write to a vector register zeroes the rest of it.
static inline bool zeroes_upper_lanes(const ZydisDecodedInstruction *decoded)
{
    return decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static inline uint32_t flags_changed(const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    return flags ? (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & FLAG_ALL : 0;
}

static inline struct operand resized(struct operand operand, unsigned size)
{
    operand.size = operand.span = size;
    return operand;
}

static inline bool is_same_register(struct operand a, struct operand b)
{
    return (a.kind == OPERAND_GPR || a.kind == OPERAND_REGISTER) && a.kind == b.kind && a.place == b.place;
}

// The whole of a register; of kind OPERAND_NONE if its definedness is not followed.
struct operand register_operand(ZydisRegister reg);
struct operand constant_operand(struct step_plan *plan, uint64_t value, unsigned size);
// A memory operand adds its address to the plan, so lower each just once.
struct operand lower_operand(struct lowering *lowering, const ZydisDecodedOperand *operand);

void add_input(struct step_plan *plan, struct operand operand);
// Widens its span to the bytes that the write zeroes.
void add_output(struct lowering *lowering, struct operand operand);
void swap_operands(struct operand *pair);
// Notes whether the first two inputs are one register, and drops them if that makes the result a constant.
void apply_idioms(struct lowering *lowering);

void lower_plain(struct lowering *lowering);
void lower_address(struct lowering *lowering);
void lower_x87(struct lowering *lowering);
void lower_vector(struct lowering *lowering);
void lower_sign_masked(struct lowering *lowering);
void lower_gather(struct lowering *lowering);

// Of a scalar instruction with a vector destination: the register that the rest of its low 16 bytes come from, which
// may be the destination itself; or ZYDIS_REGISTER_NONE if they become zero.
ZydisRegister scalar_donor(const struct arch_instruction *arch, const struct row *row);
