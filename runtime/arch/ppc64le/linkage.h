// Recognises the code that the ELFv2 ABI and its linkers put around calls, so that the call graph shows the program's
// functions and nothing else. arch_code.h has the part that the core asks about. Host context.
#pragma once

#include "runtime/core/instruction.h"

// Whether `pc` is an entry of _savegpr0_N, _restvr_N or their kin, which are parts of their caller's prologue and
// epilogue; and whether the blr at `pc` goes back into the function that called one.
bool is_register_helper(uint64_t pc);
bool ends_register_helper(uint64_t pc);
// Whether the bctr at `pc` leads from the PLT to the lazy resolver.
bool enters_resolver(uint64_t pc);
// Whether the bctr at `pc` follows the loading of a saved stack pointer, as in swapcontext: that is a return.
bool resumes_context(uint64_t pc);
bool may_switch_stacks(const struct instruction *instruction);
