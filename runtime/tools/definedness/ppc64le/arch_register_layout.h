// Where each ppc64le register lies in the register shadow, which taint bit stands for it, and how addresses are formed.
#pragma once

#include "runtime/core/thread.h"
#include "runtime/tools/definedness/word.h"

// The flags are XER's. Its summary-overflow bit always counts as defined, or one mishap would taint every comparison.
enum {
    FLAG_CARRY_32 = 1 << 18,
    FLAG_OVERFLOW_32 = 1 << 19,
    FLAG_CARRY = 1 << 29,
    FLAG_OVERFLOW = 1 << 30,
    FLAG_CARRIES = FLAG_CARRY | FLAG_CARRY_32,
    FLAG_OVERFLOWS = FLAG_OVERFLOW | FLAG_OVERFLOW_32,
    FLAG_ALL = FLAG_CARRIES | FLAG_OVERFLOWS,
};

// A field of the condition register has a cell with a byte for each of these, whose lowest bit counts.
enum field_bit { CR_LESS, CR_GREATER, CR_EQUAL, CR_SUMMARY, CR_FIELD_BITS };

enum {
    CR_FIELDS = 8,
    VSR_COUNT = 64,
    VSR_SIZE = 16,
    ARCH_VECTOR_SIZE = 4 * VSR_SIZE, // an accumulator

    ARCH_FLAGS_CELL = ARCH_GPR_COUNT,
    FIRST_CR_CELL,
    ARCH_LOOKAHEAD_CELLS = FIRST_CR_CELL + CR_FIELDS, // those that the look-ahead at a jump may change
    LR_CELL = ARCH_LOOKAHEAD_CELLS,
    CTR_CELL,
    // Each VSR is in little-endian order. They run from 63 down to 0, so that a pair or an accumulator is too.
    FIRST_VECTOR_CELL,
    ARCH_CELL_COUNT = FIRST_VECTOR_CELL + 2 * VSR_COUNT,
};

static inline unsigned cell_of_vsr(unsigned vsr)
{
    return FIRST_VECTOR_CELL + 2 * (VSR_COUNT - 1 - vsr);
}

static inline unsigned vsr_of_cell(unsigned cell)
{
    return VSR_COUNT - 1 - (cell - FIRST_VECTOR_CELL) / 2;
}

// The general registers come first. The last word has a bit for each cell from ARCH_FLAGS_CELL to CTR_CELL.
enum { TAINT_VSRS = 32, TAINT_SPECIAL = 96 };

// The words of the taint mask of what a function need not preserve: r0, r3 to r12; f0 to f13; v0 to v19; and XER, LR,
// CTR and the fields but CR2 to CR4.
#define ARCH_SCRATCH_TAINT 0x1ff9U, 0x3fffU, 0xfffffU, ~(0x1cU << (FIRST_CR_CELL - ARCH_FLAGS_CELL))

struct register_part {
    unsigned first_cell, cell_count, bit;
};

static inline struct register_part arch_part_with(unsigned bit)
{
    if (bit >= TAINT_VSRS && bit < TAINT_SPECIAL)
        return (struct register_part){cell_of_vsr(bit - TAINT_VSRS), 2, bit};
    return (struct register_part){bit < TAINT_VSRS ? bit : bit - TAINT_SPECIAL + ARCH_FLAGS_CELL, 1, bit};
}

static inline struct register_part arch_part_of(unsigned cell)
{
    if (cell >= FIRST_VECTOR_CELL)
        return arch_part_with(TAINT_VSRS + vsr_of_cell(cell));
    return (struct register_part){cell, 1, cell < ARCH_FLAGS_CELL ? cell : cell - ARCH_FLAGS_CELL + TAINT_SPECIAL};
}

static inline uint64_t arch_flags(const struct registers *registers)
{
    return registers->xer;
}

// A record form sets a field, which is an output like any other.
static inline uint64_t arch_flags_of_result(struct word result, unsigned bits)
{
    (void)result, (void)bits;
    return 0;
}

// That a bit of the condition register, as the ISA numbers them, is set or clear.
static inline unsigned condition_of(unsigned bit, bool is_set)
{
    return 2 * bit + !is_set;
}

static inline unsigned arch_condition_cell(unsigned condition)
{
    return FIRST_CR_CELL + condition / 2 / CR_FIELD_BITS;
}

struct address {
    struct effective_address effective;
    bool is_used;
};

// With `index` in place of the index register.
static inline uint64_t arch_address_with(const struct registers *registers, const struct address *address,
                                         uint64_t index)
{
    const struct effective_address *effective = &address->effective;
    uint64_t base = effective->base == NO_GPR ? 0 : registers->gpr[effective->base];
    return align_down(base + index + effective->displacement, effective->alignment);
}

static inline uint64_t arch_address(const struct registers *registers, const struct address *address)
{
    unsigned index = address->effective.index;
    return arch_address_with(registers, address, index == NO_GPR ? 0 : registers->gpr[index]);
}

// The bits of a general register that the address depends on.
static inline uint64_t arch_address_bits(const struct address *address, unsigned gpr)
{
    return address->is_used && (gpr == address->effective.base || gpr == address->effective.index) ? UINT64_MAX : 0;
}
