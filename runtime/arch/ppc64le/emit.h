// A small Power assembler: the instructions that the translator adds to the guest's, by their own names and with their
// operands in the ISA's order. Compares and conditional branches use field 0 of the condition register, and nothing
// here changes XER.
#pragma once

#include "runtime/core/code_block.h"

enum { INSTRUCTION_SIZE = 4, NOP = 0x60000000, BLR = 0x4e800020, BCTR = 0x4e800420 };
enum spr { SPR_XER = 1, SPR_LR = 8, SPR_CTR = 9, SPR_TAR = 815 };
enum primary_opcode { OP_PREFIX = 1, OP_ADDI = 14, OP_ADDIS = 15, OP_B = 18, OP_X = 31, OP_LD = 58, OP_STD = 62 };
enum extended_opcode { XO_STDUX = 181, XO_OR = 444 };

// The BO and BI fields of a conditional branch.
enum condition {
    IF_LESS = 12 << 5,
    IF_NOT_LESS = 4 << 5,
    IF_EQUAL = 12 << 5 | 2,
    IF_NOT_EQUAL = 4 << 5 | 2,
    ALWAYS = 20 << 5
};

struct memory {
    int base; // not r0
    int16_t offset;
};

#define D_FORM(opcode, rt, ra, number) ((uint32_t)(opcode) << 26 | (rt) << 21 | (ra) << 16 | (uint16_t)(number))
#define X_FORM(extended, rt, ra, rb) (D_FORM(OP_X, rt, ra, 0) | (rb) << 11 | (extended) << 1)
#define MFSPR(rt, spr) X_FORM(339, rt, (spr) % 32, (spr) / 32)
#define MTSPR(spr, rs) X_FORM(467, rs, (spr) % 32, (spr) / 32)

static inline unsigned opcode_field(uint32_t word)
{
    return word >> 26;
}

static inline int rt_field(uint32_t word)
{
    return (int)(word >> 21 & 31);
}

static inline int ra_field(uint32_t word)
{
    return (int)(word >> 16 & 31);
}

static inline int rb_field(uint32_t word)
{
    return (int)(word >> 11 & 31);
}

static inline bool is_x_form(uint32_t word, unsigned extended)
{
    return opcode_field(word) == OP_X && (word >> 1 & 0x3ff) == extended;
}

static inline bool is_ld(uint32_t word)
{
    return opcode_field(word) == OP_LD && word % 4 == 0;
}

static inline struct memory memory_at(int base, int64_t offset)
{
    return (struct memory){base, (int16_t)offset};
}

static inline void emit_word(struct area *code, uint32_t word)
{
    *(uint32_t *)code->at = word;
    code->at += INSTRUCTION_SIZE;
}

// ---- Loads and stores

// lbz, lhz, lwz or ld; and stb, sth, stw or std.
void emit_load(struct area *code, unsigned size, int rt, struct memory from);
void emit_store(struct area *code, unsigned size, int rs, struct memory to);
void emit_ld(struct area *code, int rt, struct memory from);
void emit_std(struct area *code, int rs, struct memory to);
void emit_ldx(struct area *code, int rt, int ra, int rb);
// The load-reserve of 1 to 16 bytes.
void emit_larx(struct area *code, unsigned size, int rt, int rb);

// ---- Arithmetic. An `ra` of 0 in addi and addis means zero.

void emit_addi(struct area *code, int rt, int ra, int64_t number);
void emit_addis(struct area *code, int rt, int ra, int64_t number);
void emit_add(struct area *code, int rt, int ra, int rb);
void emit_subf(struct area *code, int rt, int ra, int rb);
void emit_mulld(struct area *code, int rt, int ra, int rb);
void emit_extsw(struct area *code, int ra, int rs);
void emit_srdi(struct area *code, int ra, int rs, unsigned bits);
void emit_mulli(struct area *code, int rt, int ra, int16_t number);
void emit_mr(struct area *code, int ra, int rs);
void emit_or(struct area *code, int ra, int rs, int rb);
void emit_xor(struct area *code, int ra, int rs, int rb);
void emit_xoris(struct area *code, int ra, int rs, uint16_t number);
void emit_clrrdi(struct area *code, int ra, int rs, unsigned bits);
void emit_rlwinm(struct area *code, int ra, int rs, unsigned shift, unsigned first_bit, unsigned last_bit);
// In one to five instructions.
void emit_constant(struct area *code, int rt, uint64_t value);

// ---- The condition register

void emit_and_dot(struct area *code, int ra, int rs, int rb);
void emit_andi_dot(struct area *code, int ra, int rs, uint16_t number);
void emit_cmpld(struct area *code, int ra, int rb);
void emit_cmpldi(struct area *code, int ra, uint16_t number);
void emit_crclr_eq(struct area *code);
void emit_mfcr(struct area *code, int rt);
void emit_mtcr(struct area *code, int rs);
// mfocrf and mtocrf of field 0.
void emit_mfcr0(struct area *code, int rt);
void emit_mtcr0(struct area *code, int rs);

// ---- Branches and the rest

void emit_mfspr(struct area *code, int rt, enum spr spr);
void emit_mtspr(struct area *code, enum spr spr, int rs);
void emit_b(struct area *code, const uint8_t *target);
void emit_bl(struct area *code, const uint8_t *target);
void emit_bctrl(struct area *code);
void emit_btar(struct area *code);
void emit_isync(struct area *code);
// A forward branch, which emit_land() later points at the current place.
uint8_t *emit_skip_if(struct area *code, enum condition condition);
void emit_land(struct area *code, uint8_t *skip);
// Keeps the two words of a prefixed instruction that is emitted next from crossing a 64-byte boundary.
void emit_prefix_padding(struct area *code);

// The instruction cache does not follow stores, so all that is written as code must pass through this. Lean.
void flush_code(const uint8_t *start, const uint8_t *end);
