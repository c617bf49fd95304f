// Included ahead of every file that is built for lean context (see thread.h). The compiler makes calls to the
// memory functions on its own, and libc's would clobber the guest's vector registers, so they get other names.
#pragma once

#include <stddef.h>

// NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)
void *memcpy(void *restrict to, const void *restrict from, size_t size) __asm__("lean_memcpy");
void *memmove(void *to, const void *from, size_t size) __asm__("lean_memmove");
void *memset(void *to, int value, size_t size) __asm__("lean_memset");
int memcmp(const void *left, const void *right, size_t size) __asm__("lean_memcmp");
// NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)
