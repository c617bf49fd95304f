// The dynamic relocations of a shared object that the runtime links into the guest itself.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

// The 64-bit word that the relocation stores, given its object's bias and its symbol's address. False for a kind
// that position-independent C with no thread-local data does not need.
bool arch_relocation_value(const Elf64_Rela *relocation, uint64_t bias, uint64_t symbol, uint64_t *value);
