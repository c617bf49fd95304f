// Runs one real instruction, or its precise step, on a whole machine state.
#pragma once

#include "tests/definedness/stand_ins.h"

enum { FLAG_DIRECTION = 0x400 };

void machine_start(void);
// Whether this processor has the register.
bool machine_has_cell(unsigned cell);
void machine_set_instruction(const uint8_t *bytes, size_t length);

// Returns false if the instruction faulted. x87 registers that end up empty read as zero.
bool machine_run(const struct state *before, struct state *after);

// Gives the thread and shadow memory those undefined bits, and takes the precise step if translated code would.
struct thread *machine_step(const struct instruction *instruction, const struct step_plan *plan,
                            const struct state *values, const struct state *undefined_before,
                            struct state *undefined_after);
