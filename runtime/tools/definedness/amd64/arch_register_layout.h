// Where each amd64 register lies in the register shadow, which taint bit stands for it, and how addresses are formed.
// The taint bits are fine enough that a stale undefined register, or the unused part of one, slows no loop down.
#pragma once

#include "runtime/core/thread.h"
#include "runtime/tools/definedness/word.h"

enum {
    FLAG_CARRY = 0x1,
    FLAG_PARITY = 0x4,
    FLAG_HALF_CARRY = 0x10,
    FLAG_ZERO = 0x40,
    FLAG_SIGN = 0x80,
    FLAG_OVERFLOW = 0x800,
    FLAG_ALL = FLAG_CARRY | FLAG_PARITY | FLAG_HALF_CARRY | FLAG_ZERO | FLAG_SIGN | FLAG_OVERFLOW,
};

// Beside the FLAG_* bits, in the shadow of the flags: the last comparison's outcome is defined for
// this relation, although flags that make it up are not.
#define SETTLED_BELOW_OR_EQUAL (1ULL << 32)
#define SETTLED_LESS (1ULL << 33)
#define SETTLED_LESS_OR_EQUAL (1ULL << 34)

static inline uint64_t arch_flags(const struct registers *registers)
{
    return registers->flags;
}

// The flags that an undefined result leaves undefined.
static inline uint64_t arch_flags_of_result(struct word result, unsigned bits)
{
    result = word_masked(result, ones(bits));
    return (word_is_zero(result).undefined ? FLAG_ZERO : 0) | (result.undefined & sign_bit(bits) ? FLAG_SIGN : 0) |
           (result.undefined & 0xff ? FLAG_PARITY : 0);
}

enum {
    ARCH_VECTOR_SIZE = 64,
    VECTOR_CELLS = ARCH_VECTOR_SIZE / 8,
    X87_CELLS = 2,

    ARCH_FLAGS_CELL = ARCH_GPR_COUNT,
    ARCH_LOOKAHEAD_CELLS, // those that the look-ahead at a jump may change
    X87_STATUS_CELL = ARCH_LOOKAHEAD_CELLS,
    FIRST_MASK_CELL,
    // st(0) to st(7), which move as the stack does. The MMX registers are their low cells.
    FIRST_X87_CELL = FIRST_MASK_CELL + 8,
    FIRST_VECTOR_CELL = FIRST_X87_CELL + 8 * X87_CELLS,
    FIRST_EXTRA_VECTOR_CELL = FIRST_VECTOR_CELL + 16 * VECTOR_CELLS,
    ARCH_CELL_COUNT = FIRST_VECTOR_CELL + 32 * VECTOR_CELLS,
};

// Integer and scalar floating-point code stays within the first word.
enum taint_bit {
    TAINT_FLAGS = RSP,        // the stack pointer is never undefined
    TAINT_VECTOR_LOW = 16,    // bytes 0 to 7 of xmm0 to xmm15
    TAINT_VECTOR_HIGH = 32,   // bytes 8 to 15
    TAINT_VECTOR_UPPER = 48,  // the rest
    TAINT_EXTRA_VECTORS = 64, // the whole of zmm16 to zmm31
    TAINT_MASKS = 80,
    TAINT_X87 = 88,
    TAINT_X87_STATUS,
};

// The words of the taint mask of what a function need not preserve.
#define ARCH_SCRATCH_TAINT ~(1U << RBX | 1U << RBP | 0xfU << R12), UINT32_MAX, UINT32_MAX

static inline unsigned arch_condition_cell(unsigned condition)
{
    (void)condition;
    return ARCH_FLAGS_CELL;
}

struct register_part {
    unsigned first_cell, cell_count, bit;
};

static inline struct register_part arch_part_with(unsigned bit)
{
    if (bit < TAINT_VECTOR_LOW)
        return (struct register_part){bit == TAINT_FLAGS ? ARCH_FLAGS_CELL : bit, 1, bit};
    if (bit < TAINT_EXTRA_VECTORS) {
        unsigned part = bit / 16 - 1;
        return (struct register_part){FIRST_VECTOR_CELL + bit % 16 * VECTOR_CELLS + part,
                                      part < 2 ? 1 : VECTOR_CELLS - 2, bit};
    }
    if (bit < TAINT_MASKS)
        return (struct register_part){FIRST_EXTRA_VECTOR_CELL + bit % 16 * VECTOR_CELLS, VECTOR_CELLS, bit};
    if (bit < TAINT_X87)
        return (struct register_part){FIRST_MASK_CELL + bit - TAINT_MASKS, 1, bit};
    if (bit == TAINT_X87)
        return (struct register_part){FIRST_X87_CELL, 8 * X87_CELLS, bit};
    return (struct register_part){X87_STATUS_CELL, 1, bit};
}

static inline struct register_part arch_part_of(unsigned cell)
{
    if (cell >= FIRST_VECTOR_CELL) {
        unsigned vector = (cell - FIRST_VECTOR_CELL) / VECTOR_CELLS;
        unsigned word = (cell - FIRST_VECTOR_CELL) % VECTOR_CELLS;
        if (vector >= 16)
            return (struct register_part){cell - word, VECTOR_CELLS, TAINT_EXTRA_VECTORS + vector - 16};
        if (word >= 2)
            return (struct register_part){cell - word + 2, VECTOR_CELLS - 2, TAINT_VECTOR_UPPER + vector};
        return (struct register_part){cell, 1, TAINT_VECTOR_LOW + word * 16 + vector};
    }
    if (cell >= FIRST_X87_CELL)
        return arch_part_with(TAINT_X87);
    if (cell >= FIRST_MASK_CELL)
        return (struct register_part){cell, 1, TAINT_MASKS + cell - FIRST_MASK_CELL};
    unsigned bit = cell == ARCH_FLAGS_CELL ? TAINT_FLAGS : cell == X87_STATUS_CELL ? TAINT_X87_STATUS : cell;
    return (struct register_part){cell, 1, bit};
}

enum { NO_GPR = ARCH_GPR_COUNT };
enum address_segment { NO_SEGMENT, IN_FS, IN_GS };

struct address {
    uint64_t displacement;
    uint8_t base, index; // or NO_GPR
    uint8_t scale;
    // One more register: the byte that xlat adds if its size is 1, and otherwise the signed offset of a bit test.
    uint8_t extra, extra_size;
    uint8_t segment; // enum address_segment
    bool is_used, is_narrow;
};

// `registers` are a thread's own.
uint64_t segment_base(const struct registers *registers, enum address_segment segment);

// With `index` in place of the index register.
static inline uint64_t arch_address_with(const struct registers *registers, const struct address *address,
                                         uint64_t index)
{
    uint64_t sum = address->displacement + index * address->scale;
    if (address->base != NO_GPR)
        sum += registers->gpr[address->base];
    if (LIKELY(!(address->extra_size | address->is_narrow | address->segment)))
        return sum;
    if (address->extra_size) {
        unsigned spare = 64 - address->extra_size * 8;
        uint64_t extra = registers->gpr[address->extra] << spare;
        sum += address->extra_size == 1 ? extra >> spare : (uint64_t)((int64_t)extra >> (spare + 3));
    }
    return (address->is_narrow ? (uint32_t)sum : sum) +
           (address->segment ? segment_base(registers, address->segment) : 0);
}

static inline uint64_t arch_address(const struct registers *registers, const struct address *address)
{
    return arch_address_with(registers, address, address->index == NO_GPR ? 0 : registers->gpr[address->index]);
}

// The bits of a general register that the address depends on.
static inline uint64_t arch_address_bits(const struct address *address, unsigned gpr)
{
    if (address->is_used && (gpr == address->base || gpr == address->index))
        return address->is_narrow ? UINT32_MAX : UINT64_MAX;
    return address->extra_size && gpr == address->extra ? UINT64_MAX >> (64 - address->extra_size * 8) : 0;
}
