// A row of the decoder's table: how an instruction is encoded, where its operands are, and what it computes.
#pragma once

#include "runtime/arch/ppc64le/decoder/operation.h"
#include "runtime/core/instruction.h"

// The fields of an instruction, by the ISA's names, and the operands that it implies. RT stands for RS too, and so on.
// clang-format off
enum field {
    NO_FIELD,
    RT, RA, RB, RC,
    RA_OR_ZERO,
    RT_NEXT,                      // the odd register of a pair
    RT_ATOMIC, RT_COMPARED,       // the registers after RT that the function of an atomic load needs
    FRT, FRA, FRB, FRC,
    FRT_PAIR, FRA_PAIR, FRB_PAIR,
    VRT, VRA, VRB, VRC,
    VRT_SCALAR, VRB_SCALAR,       // a scalar is a register's first doubleword, the more significant one
    XT, XA, XB, XC,
    XT_SCALAR, XA_SCALAR, XB_SCALAR,
    XT_OF_DQ, XT_OF_8LS, XT_OF_8RR, // these forms have the extension bit elsewhere
    XT_PAIR, XA_PAIR,
    ACCUMULATOR,                  // the four VSRs that it is tied to
    BF, BFA,
    CR0, CR6, CR0_IF_RC, CR1_IF_RC, CR6_IF_RC,
    BT, BA, BB, BC,
    WHOLE_CR, CR_BY_FXM,
    CA, OV, OV_IF_OE, XER,
    LR, CTR,
    // Memory, of the row's size unless it says otherwise.
    AT_D, AT_DS, AT_DQ, AT_D34, AT_X, AT_RA,
    AT_D_UPDATE, AT_DS_UPDATE, AT_X_UPDATE,
    AT_X_ALIGNED, AT_X_RESERVED,
    AT_X_VECTOR,                  // 16 bytes
    AT_RA_BY_LENGTH,              // as many bytes as RB's top byte says, up to 16
    AT_X_UNACCESSED,
    // Constants.
    SI, SI_SHIFTED, SI34, UI, UI_SHIFTED, ZERO, MINUS_ONE, PC_PLUS_DX,
    UIM, SHB, SHW, SH_OF_VN, IX, SH5, SH6,
    // The masks of rotations.
    MB_TO_ME, FROM_MB, UP_TO_ME, MB_TO_SH,
    FIELD_COUNT,
};
// clang-format on

// An operand is a field that is read, unless one of these marks it.
enum { OPERAND_WRITTEN = 0x100, OPERAND_UNREAD = 0x200, MOST_OPERANDS = 6 };
#define OUT(field) ((field) | OPERAND_WRITTEN | OPERAND_UNREAD)
#define IN_OUT(field) ((field) | OPERAND_WRITTEN)

enum prefix_form { NO_PREFIX, PREFIX_8LS, PREFIX_8RR, PREFIX_MLS, PREFIX_MRR, PREFIX_MMIRR };

struct opcode {
    const char *name;
    uint64_t pattern;  // the bits that tell it apart in the high half, and their values in the low half
    uint8_t prefix;    // enum prefix_form
    uint8_t operation; // enum operation
    uint8_t size;      // in bytes, of the access, of a lane, or of the part of a register that counts; or 0 for all
    uint16_t operands[MOST_OPERANDS];
};

// Each ends with a row that has no name. The first row that matches counts.
extern const struct opcode fixed_point_opcodes[], storage_opcodes[], floating_point_opcodes[], vmx_opcodes[],
    vsx_opcodes[];
enum { OPCODE_TABLE_COUNT = 5 };
extern const struct opcode *const opcode_tables[OPCODE_TABLE_COUNT];

enum location {
    IN_NOTHING,
    IN_GPR,
    IN_VSR,
    IN_CR_FIELD,
    IN_CR_BIT,
    IN_CR,  // `value` has the enum flag_group bits of its fields
    IN_XER, // likewise
    IN_BRANCH_REGISTER,
    IN_MEMORY,
    IN_CONSTANT,
};

struct decoded_operand {
    uint8_t field;    // enum field
    uint8_t location; // enum location
    uint8_t number;   // of the first register, or an enum branch_register
    uint8_t count;    // of registers
    bool is_scalar;   // only the first doubleword of each VSR counts
    bool is_read, is_written;
    uint64_t value;
};

// `index` is below MOST_OPERANDS. An operand that the row lacks, or that a bit such as Rc turns off, is IN_NOTHING.
struct decoded_operand operand_of(const struct instruction *instruction, unsigned index);

// Bits are numbered from the least significant here, unlike in the ISA.
static inline uint32_t bits_of(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits_of(uint64_t word, unsigned count)
{
    return (int64_t)(word << (64 - count)) >> (64 - count);
}

static inline int64_t immediate_34(const struct arch_instruction *arch)
{
    return signed_bits_of((uint64_t)arch->prefix << 16 | (arch->word & 0xffff), 34);
}

static inline bool is_pc_relative(const struct arch_instruction *arch)
{
    return bits_of(arch->prefix, 20, 1);
}
