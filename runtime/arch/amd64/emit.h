// A small amd64 assembler: the instructions that the translator adds to the guest's, by name. Operands are in
// Intel's order, destination first. Sizes are in bytes.
#pragma once

#include <string.h>

#include "runtime/arch/amd64/condition.h"
#include "runtime/core/code_block.h"

enum { NO_REGISTER = -1, JUMP_SIZE = 5, JUMP_IF_SIZE = 6, ADDRESS_32_PREFIX = 0x67 };
enum segment { SEGMENT_NONE = 0, SEGMENT_FS = 0x64, SEGMENT_GS = 0x65 };

// With neither register, `displacement` is a whole address, which must be within reach.
struct memory {
    int64_t displacement;
    int8_t base, index;
    uint8_t scale;   // 1, 2, 4 or 8
    uint8_t segment; // enum segment
    bool is_32_bit;
};

enum arithmetic { OP_ADD, OP_OR, OP_AND = 4, OP_SUB, OP_XOR, OP_CMP };
enum shift_operation { OP_ROL, OP_ROR, OP_SHL = 4, OP_SHR, OP_SAR = 7 };

static inline struct memory memory_at(int base, int64_t displacement)
{
    return (struct memory){.displacement = displacement, .base = (int8_t)base, .index = NO_REGISTER, .scale = 1};
}

static inline struct memory memory_indexed(int base, int index, unsigned scale, int64_t displacement)
{
    return (struct memory){.displacement = displacement, .base = (int8_t)base, .index = (int8_t)index, .scale = scale};
}

static inline struct memory variable(const volatile void *address)
{
    return memory_at(NO_REGISTER, (int64_t)address);
}

static inline struct memory memory_plus(struct memory memory, int64_t offset)
{
    memory.displacement += offset;
    return memory;
}

static inline bool fits_32_bits(int64_t value)
{
    return value == (int32_t)value;
}

// Whether code near `code` can address the bytes from `address` on relative to itself.
static inline bool is_near(const uint8_t *code, uint64_t address)
{
    const int64_t margin = 256 << 20; // a cache's hot and cold code must agree
    int64_t distance = (int64_t)(address - (uint64_t)code);
    return distance > INT32_MIN + margin && distance < INT32_MAX - margin;
}

static inline void emit_bytes(struct area *code, const void *bytes, size_t size)
{
    memcpy(code->at, bytes, size);
    code->at += size;
}

static inline void emit_byte(struct area *code, unsigned byte)
{
    *code->at++ = (uint8_t)byte;
}

static inline void emit_32(struct area *code, uint32_t value)
{
    emit_bytes(code, &value, sizeof value);
}

// A load of fewer than 8 bytes zero-extends.
void emit_load(struct area *code, unsigned size, int reg, struct memory from);
void emit_load_ah(struct area *code, struct memory from);
void emit_load_signed_32(struct area *code, int reg, struct memory from);
void emit_store(struct area *code, unsigned size, struct memory to, int reg);
void emit_store_byte(struct area *code, struct memory to, int reg);
void emit_store_constant(struct area *code, unsigned size, struct memory to, int32_t value);
// Any 64-bit value, with no register and the flags left alone.
void emit_store_64(struct area *code, struct memory to, uint64_t value);
void emit_move(struct area *code, int to, int from);
void emit_move_signed_32(struct area *code, int to, int from);
// Leaves the flags alone.
void emit_move_constant(struct area *code, int reg, uint64_t value);
void emit_lea(struct area *code, unsigned size, int reg, struct memory memory);

void emit_arithmetic(struct area *code, enum arithmetic operation, unsigned size, int reg, struct memory operand);
void emit_arithmetic_constant(struct area *code, enum arithmetic operation, unsigned size, struct memory operand,
                              int32_t value);
void emit_arithmetic_register(struct area *code, enum arithmetic operation, unsigned size, int reg, int32_t value);
void emit_add_to_memory(struct area *code, struct memory to, int reg);
void emit_add(struct area *code, int to, int reg);
void emit_subtract(struct area *code, int from, int reg);
void emit_compare(struct area *code, int left, int right);
void emit_test_al(struct area *code, uint8_t value);
void emit_and_constant(struct area *code, unsigned size, int reg, int32_t value);
void emit_multiply(struct area *code, int reg, int32_t factor);
// pext, of 32 bits.
void emit_extract_bits(struct area *code, int to, int from, struct memory mask);
void emit_multiply_by(struct area *code, int reg, struct memory factor);
void emit_shift(struct area *code, enum shift_operation operation, unsigned size, int reg, unsigned count);
void emit_test(struct area *code, unsigned size, struct memory operand, int reg);
void emit_test_self(struct area *code, int reg);
void emit_test_constant(struct area *code, unsigned size, struct memory operand, uint32_t value);
void emit_set_if(struct area *code, unsigned condition, struct memory to);
void emit_set_al_if(struct area *code, enum condition condition);
void emit_load_if(struct area *code, enum condition condition, int reg, struct memory from);

// `reg` = the low 16 bits of the CRC of the 32 bits in `data`, continued from `reg`. Leaves the flags alone.
void emit_hash_16(struct area *code, int reg, int data);
// %ecx = bits 24 to 31 of %ecx. Leaves the flags alone.
void emit_top_byte_of_ecx(struct area *code);

// %ax = the arithmetic flags, and back.
void emit_flags_to_ax(struct area *code);
void emit_flags_from_ax(struct area *code);

// AVX instructions on one of the first 16 vector registers, 16 or 32 bytes wide.
enum vector_operation { VECTOR_LOAD, VECTOR_STORE, VECTOR_OR, VECTOR_TEST };
void emit_vector(struct area *code, enum vector_operation operation, unsigned size, unsigned vector,
                 struct memory operand);
void emit_vector_test_self(struct area *code, unsigned size, unsigned vector);
void emit_vector_zero(struct area *code, unsigned vector);

// Move the low `size` bytes (16, 32 or 64) of any vector register, and the low 16 bits of a mask register, to or from
// a variable.
void emit_load_vector(struct area *code, unsigned size, unsigned vector, struct memory from);
void emit_store_vector(struct area *code, unsigned size, struct memory to, unsigned vector);
void emit_store_opmask(struct area *code, struct memory to, unsigned opmask);

// Leaves the flags alone, for any 64-bit value.
void emit_push_constant(struct area *code, uint64_t value);
void emit_push(struct area *code, struct memory from);
void emit_pop(struct area *code, struct memory to);
void emit_pop_register(struct area *code, int reg);
void emit_pushf(struct area *code);
void emit_popf(struct area *code);
void emit_ret(struct area *code);

// Some processors decode a 32-byte window afresh each time if a jump, or a test fused with one, reaches its end. Where
// the area asks for it, this pads so that the next `size` bytes do not. Of the jumps below, only emit_jump() is not
// aligned so; a call is aligned together with a jump that follows it.
void emit_align_jump(struct area *code, unsigned size);

enum { CODE_LINE_SIZE = 64 };

// Pads up to the start of a cache line. A short loop that straddles two takes an extra fetch in each round.
void emit_align_loop(struct area *code);

// Moves on to the start of a cache line, which it returns. Nothing may run into the gap.
static inline uint8_t *emit_align_routine(struct area *code)
{
    return code->at = (uint8_t *)align_up((uint64_t)code->at, CODE_LINE_SIZE);
}

// These return the place to give to arch_patch_jump(). A NULL target is for patching later.
uint8_t *emit_jump(struct area *code, const uint8_t *target);
uint8_t *emit_jump_if(struct area *code, unsigned condition, const uint8_t *target);
uint8_t *emit_call(struct area *code, const uint8_t *target);
void emit_jump_through(struct area *code, struct memory pointer);
void emit_call_through(struct area *code, struct memory pointer);

// Short jumps: emit_land() makes one arrive at the current place.
uint8_t *emit_skip_if(struct area *code, enum condition condition);
uint8_t *emit_skip_if_rcx_zero(struct area *code);
void emit_land(struct area *code, uint8_t *skip);
void emit_land_at(uint8_t *skip, const uint8_t *target);
