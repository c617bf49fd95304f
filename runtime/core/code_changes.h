// Code whose bytes change although it is not writable, and with no mmap or mprotect. Host context.
//
// The invariant is that no thread runs a translation of bytes that have changed. Where a system call names the bytes,
// their translations are dropped with the world stopped. Where a change can come with no such call, as through a file
// that is mapped, each block compares its bytes on entry, as blocks in writable memory do.
#pragma once

#include "runtime/core/space.h"
#include "runtime/core/tool.h"

// Whether blocks in that region must compare their bytes on entry. `module` is the one there, or NULL.
bool code_may_change(const struct module *module, const struct region *region);

// Drops every thread's translations of those bytes. Any range is allowed.
void code_discard(uint64_t start, uint64_t size);
// From now on all blocks of the module, or with NULL of the whole process, compare their bytes on entry.
void code_expect_changes(struct module *module);

// Carries out madvise or process_madvise, which can take a private page back to the contents of its file.
long guest_advise(struct thread *thread, const struct syscall *call);
