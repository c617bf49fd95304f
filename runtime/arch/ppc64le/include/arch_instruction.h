// What decode_instruction() knows of a ppc64le instruction beyond the neutral facts of runtime/core/instruction.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The bits of an instruction's flags_read, flags_written and flags_changed.
enum flag_group {
    FLAGS_CR0 = 0x1, // field n of the condition register is bit n
    FLAGS_CR1 = 0x2,
    FLAGS_CR6 = 0x40,
    FLAGS_CR = 0xff,
    FLAGS_CARRY = 0x100,            // XER's CA and CA32
    FLAGS_OVERFLOW = 0x200,         // OV and OV32
    FLAGS_SUMMARY_OVERFLOW = 0x400, // SO, which compares and record forms copy
    FLAGS_XER = FLAGS_CARRY | FLAGS_OVERFLOW | FLAGS_SUMMARY_OVERFLOW,
};

enum branch_register { BRANCH_LR = 1, BRANCH_CTR = 2 };

enum { NO_GPR = 32 };

// (base + index + displacement), rounded down to a multiple of `alignment`. An RA of 0 that means zero is NO_GPR, and
// the displacement of a PC-relative operand already has the instruction's address in it.
struct effective_address {
    int64_t displacement;
    uint8_t base, index; // or NO_GPR
    uint8_t alignment;   // 1, but for lvx, lvewx, dcbz and their kin
    bool updates;        // the base register receives the address
};

// A branch is taken if all of its tests pass. One with none is unconditional.
struct branch_fields {
    uint8_t bo, bi;   // as encoded; 20 and 0 for b and bl
    uint8_t through;  // the enum branch_register that holds the target, or 0 if instruction->target does
    bool tests_bit;   // that bit `bi` of the condition register is `wants_set`
    bool wants_set;   //
    bool counts_down; // decrements CTR, and tests that its being zero is `wants_zero`
    bool wants_zero;  //
    bool links;       // sets LR to the next instruction's address, taken or not
};

enum instruction_trait {
    // Prefixed, with R set: a load, a store or paddi. `address.displacement` is absolute. The same instruction with R
    // clear takes a base register in RA.
    IS_PC_RELATIVE = 0x1,
    IS_ADDPCIS = 0x2, // RT receives `address.displacement`
    IS_LOAD_RESERVE = 0x4,
    IS_STORE_CONDITIONAL = 0x8,
    IS_TRAP = 0x10, // may raise SIGTRAP
    IS_ICBI = 0x20, // the guest has changed code at `address`
    IS_SCV = 0x40,  // a FLOW_SYSCALL that is not sc
    IS_ISYNC = 0x80,
};

struct opcode;

struct arch_instruction {
    const struct opcode *opcode; // its row of the decoder's table
    uint32_t word;               // the instruction, or the suffix of a prefixed one
    uint32_t prefix;             // or 0
    uint32_t gprs_read;          // a register in gprs_written but not here is wholly replaced
    uint32_t flags_changed;      // flags_written, and the groups that it changes only in part
    // VSR n is bit n. FPR n is half of VSR n, and VR n is VSR 32 + n.
    uint64_t vsrs_read, vsrs_written;
    uint8_t branch_registers_read, branch_registers_written; // enum branch_register
    uint8_t traits;                                          // enum instruction_trait
    struct effective_address address;                        // of the access, if there is one
    struct branch_fields branch;                             // if it is a branch
};
