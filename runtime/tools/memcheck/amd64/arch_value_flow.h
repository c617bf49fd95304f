// What following values through copies needs to know of amd64, beyond the plans of the definedness rules.
#pragma once

#include "runtime/core/instruction.h"

// False for an instruction that keeps its operand's definedness but changes its value. The x87 stack moves under its
// registers' names, so nothing is followed through it.
static inline bool arch_may_copy(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    return decoded->mnemonic != ZYDIS_MNEMONIC_NOT && decoded->meta.isa_ext != ZYDIS_ISA_EXT_X87 &&
           decoded->meta.category != ZYDIS_CATEGORY_X87_ALU;
}

static inline bool arch_is_repeated_store(const struct instruction *instruction)
{
    return instruction->access_count == 1 && instruction->accesses[0].shape == SHAPE_REPEATED &&
           instruction->accesses[0].kind == ACCESS_WRITE;
}

// The bytes that such a store, of `unit` bytes a round, is about to write. Returns their size.
static inline uint64_t arch_repeated_store_range(const struct registers *registers, unsigned unit, uint64_t *start)
{
    const uint64_t direction_flag = 0x400;
    uint64_t size = registers->gpr[RCX] * unit;
    *start = registers->gpr[RDI] - (registers->flags & direction_flag ? size - unit : 0);
    return size;
}
