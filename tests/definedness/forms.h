// Every form of every amd64 instruction that a test can run on its own, found by decoding all the opcodes.
#pragma once

#include "runtime/arch/amd64/decode.h"

struct instruction_form {
    ZydisInstructionEncoding encoding;
    uint8_t map, prefix, wide, length, opcode;
    uint8_t modrm; // one that decodes as this form
    ZydisMnemonic mnemonic;
};

typedef VECTOR(struct instruction_form) form_list;
form_list forms_find(ZydisInstructionEncoding encoding);

// Makes an instruction of the form with random registers, mask and immediate. Its memory operand is at %rbx.
void form_instantiate(const struct instruction_form *form, uint64_t *seed, uint8_t bytes[32],
                      struct instruction *instruction);
