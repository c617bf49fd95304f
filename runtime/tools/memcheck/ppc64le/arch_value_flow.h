// What following values through copies needs to know of ppc64le, beyond the plans of the definedness rules.
#pragma once

#include "runtime/arch/ppc64le/decoder/opcode.h"

// False for an instruction that keeps its operand's definedness but changes its value.
static inline bool arch_may_copy(const struct instruction *instruction)
{
    return instruction->arch.opcode->operation != OP_CHANGE_SIGNS;
}

// Little-endian mode has no string instructions.
static inline bool arch_is_repeated_store(const struct instruction *instruction)
{
    (void)instruction;
    return false;
}

static inline uint64_t arch_repeated_store_range(const struct registers *registers, unsigned unit, uint64_t *start)
{
    (void)registers, (void)unit;
    return *start = 0;
}
