// Helpers for reading what decode_instruction() leaves in struct arch_instruction.
#pragma once

#include "runtime/core/instruction.h"

// Makes instructions DECODE_ABSENT if their registers are in none of these xsave components. Call it before decoding.
void decode_limit_to(uint32_t components);

// The general register that holds `reg`, or -1.
static inline int gpr_of(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15)
        return (int)(reg - ZYDIS_REGISTER_RAX);
    if (reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D)
        return (int)(reg - ZYDIS_REGISTER_EAX);
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15W)
        return (int)(reg - ZYDIS_REGISTER_AX);
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL)
        return (int)(reg - ZYDIS_REGISTER_AL);
    // After AH to BH the byte registers go on with SPL, so both runs count from AH.
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_R15B)
        return (int)(reg - ZYDIS_REGISTER_AH);
    return -1;
}
