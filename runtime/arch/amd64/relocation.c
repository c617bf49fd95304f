// The amd64 relocation kinds.
#include "runtime/core/port.h"

bool arch_relocation_value(const Elf64_Rela *relocation, uint64_t bias, uint64_t symbol, uint64_t *value)
{
    switch (ELF64_R_TYPE(relocation->r_info)) {
    case R_X86_64_RELATIVE:
        *value = bias + relocation->r_addend;
        return true;
    case R_X86_64_64:
        *value = symbol + relocation->r_addend;
        return true;
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
        *value = symbol;
        return true;
    default:
        return false;
    }
}
