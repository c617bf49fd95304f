// Helpers for reading what decode_instruction() leaves in struct arch_instruction, and what the neutral facts mean on
// ppc64le.
//
// Flow:
// - b is a FLOW_JUMP, bl a FLOW_CALL and bc a FLOW_BRANCH. blr is a FLOW_RETURN and bctr a FLOW_INDIRECT_JUMP, and
//   with a link these two are FLOW_INDIRECT_CALL.
// - Each of those but FLOW_JUMP may be conditional, as beqlr is: see is_conditional().
// - A branch and link to the next instruction, such as `bcl 20,31,.+4`, only reads the program counter. It is a
//   FLOW_JUMP with `branch.links`.
// - Valgrind's five-instruction marker is one FLOW_CLIENT_REQUEST of 20 bytes.
//
// Accesses: there is at most one, at `arch.address`.
// - SHAPE_PLAIN has 1 to 32 bytes, or the DCBZ_SIZE of dcbz. A store-conditional counts as a store.
// - SHAPE_IRREGULAR has a length in a register (lxvl, stxvl and their kin), and `size` is the most that it can be.
//
// The stack pointer: `stdu r1,N(r1)` is a STACK_PUSH_POP and `addi r1,r1,N` a STACK_CONSTANT. `stdux r1,r1,rB`, other
// arithmetic, `mr r1,r31` and loads through r1 or r31 are STACK_COMPUTED. Other moves and loads are STACK_LOADED.
//
// DECODE_INVALID: privileged instructions, those that little-endian mode lacks (lmw, lswi and their kin), and the
// facilities that HWCAP2 hides from the guest: transactional memory, event-based branches and TAR.
#pragma once

#include "runtime/core/instruction.h"

enum { DCBZ_SIZE = 128 };

static inline bool is_conditional(const struct instruction *instruction)
{
    return instruction->arch.branch.tests_bit || instruction->arch.branch.counts_down;
}

static inline bool has_trait(const struct instruction *instruction, enum instruction_trait trait)
{
    return instruction->arch.traits & trait;
}

// The ISA's name for it, never an extended mnemonic, without the "o", "." and "l" that its bits may add.
const char *mnemonic_of(const struct instruction *instruction);
