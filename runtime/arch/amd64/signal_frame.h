// Where the kernel's signal context keeps each general register.
#pragma once

#include <ucontext.h>

static inline int context_slot_of(int gpr)
{
    static const int slots[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return slots[gpr];
}
