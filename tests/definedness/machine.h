// Runs one real instruction, or its precise step, on a whole machine state.
#pragma once

#include "runtime/tools/definedness/registers.h"

enum { MEMORY_WORDS = 64, STATE_WORDS = ARCH_CELL_COUNT + MEMORY_WORDS, FLAG_DIRECTION = 0x400 };
#define MEMORY_ADDRESS 0x10000000ULL

// The registers in the layout of their shadow, then memory. It holds either values or undefined bits.
struct state {
    uint64_t words[STATE_WORDS];
};

// The findings of the steps so far.
extern unsigned finding_count;

void machine_start(void);
// Whether this processor has the register.
bool machine_has_cell(unsigned cell);
void machine_set_instruction(const uint8_t *bytes, size_t length);

// Returns false if the instruction faulted. x87 registers that end up empty read as zero.
bool machine_run(const struct state *before, struct state *after);

// Gives the thread and shadow memory those undefined bits, and takes the precise step if translated code would.
struct thread *machine_step(const struct instruction *instruction, const struct plan *plan, const struct state *values,
                            const struct state *undefined_before, struct state *undefined_after);
struct taint_mask taint_of(const struct state *undefined);
