// The kernel's vDSO lies outside the guest's window, where it has no shadow, so the guest gets a copy. The copy's code
// is translated to read the kernel's data where the original does.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Returns the copy's address, or 0 if the kernel gave none.
uint64_t vdso_copy(void);
// Where the copy holds those instructions, or 0.
uint64_t vdso_find_code(const void *code, size_t code_size);
// Where an address that the copy's code computes from its own place really is.
uint64_t vdso_data_address(uint64_t address);
