// For an instrumenter whose probes depend on what the program turns out to do. Both functions work on the thread's own
// code cache, from that thread, in host context or between host_enter() and host_leave().
#pragma once

#include "runtime/core/thread.h"

// Memory that the thread's translated code can address, and that outlives any translation. It is zero at first, and the
// same key always gives the same cell, also to a later thread that inherits the cache. NULL if there is no more room.
void *code_cell(struct thread *thread, uint64_t key, size_t size);
// NULL unless code_cell() has made it.
void *code_cell_find(const struct thread *thread, uint64_t key);

// Drops the translations of those bytes at the thread's next poll, and before it translates another block.
void code_retranslate(struct thread *thread, uint64_t start, uint64_t end);
bool code_awaits_retranslation(const struct thread *thread);
