// The ppc64le relocation kinds.
#include "runtime/core/port.h"

bool arch_relocation_value(const Elf64_Rela *relocation, uint64_t bias, uint64_t symbol, uint64_t *value)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    *value = (type == R_PPC64_RELATIVE ? bias : symbol) + relocation->r_addend;
    return type == R_PPC64_RELATIVE || type == R_PPC64_ADDR64 || type == R_PPC64_GLOB_DAT || type == R_PPC64_JMP_SLOT;
}
