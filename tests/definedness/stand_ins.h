// The machine state that tests of the precise step work on.
#pragma once

#include "runtime/tools/definedness/registers.h"

enum { MEMORY_WORDS = 64, STATE_WORDS = ARCH_CELL_COUNT + MEMORY_WORDS, MEMORY_SIZE = MEMORY_WORDS * 8 };
#define MEMORY_ADDRESS 0x10000000ULL

// The registers in the layout of their shadow, then memory. It holds either values or undefined bits.
struct state {
    uint64_t words[STATE_WORDS];
};

// The findings of the steps so far.
extern unsigned finding_count;

struct taint_mask taint_of(const struct state *undefined);
// Whether translated code would take the step.
bool needs_step(const struct thread *thread, const struct instruction *instruction);
