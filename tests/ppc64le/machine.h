// Makes random instructions from the decoder's table, and runs code on the processor with every register given.
#pragma once

#include "runtime/arch/ppc64le/decoder/opcode.h"

// Shared with run_natively.S. r1 keeps its own value.
struct machine {
    uint64_t gpr[ARCH_GPR_COUNT];
    uint64_t cr, xer, lr, ctr;
    uint64_t vsr[64][2]; // the more significant doubleword first
};

enum { MOST_WORDS = 900 };

void machine_start(void);
// Calls the function at `code`.
void run_natively(struct machine *machine, const void *code);
// Returns where the first word is. No 64-byte boundary comes before the 17th.
uint64_t machine_set_code(const uint32_t *words, size_t count);
// Returns the signal that it raised, or 0.
int machine_run(struct machine *machine);

// False for a row that leaves straight code, changes the processor's modes, or gives results that are not repeatable.
bool is_plain(const struct opcode *opcode);
// Gives the row random operands, none of them r1. Returns its length in words.
unsigned random_instruction(const struct opcode *opcode, uint64_t *seed, uint64_t address, uint32_t words[2],
                            struct instruction *instruction);
// Random words are never equal, zero or in range, so most of these are something else, such as `common`.
uint64_t random_value(uint64_t *seed, uint64_t common);
