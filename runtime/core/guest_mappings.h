// The guest's calls that change its address space. Host context. They return as system calls do.
#pragma once

#include "common/base.h"

long guest_mmap(uint64_t address, uint64_t size, int protection, int flags, int descriptor, uint64_t offset);
long guest_munmap(uint64_t address, uint64_t size);
long guest_mprotect(uint64_t address, uint64_t size, int protection, int key);
long guest_mremap(uint64_t address, uint64_t old_size, uint64_t new_size, int flags, uint64_t new_address);
long guest_brk(uint64_t wanted);
long guest_shmat(int id, uint64_t address, int flags);
long guest_shmdt(uint64_t address);

// Maps the first thread's stack, which the kernel then grows down from STACK_TOP as it would any stack.
void guest_stack_create(bool is_executable, uint64_t first_size);
// Tells the tools of as much of it as its limit now allows. Returns the lowest address of that.
uint64_t guest_stack_announce(void);

static inline bool is_error(long result)
{
    return result < 0 && result > -4096;
}
