// Finds an instruction's operands in its fields.
#include "runtime/arch/ppc64le/decoder/opcode.h"

enum { T = 21, A = 16, B = 11, C = 6, FIRST_VR = 32, IMPLIED = 0 };

// clang-format off
#define FIELD(where, ...) {.location = where, __VA_ARGS__}
#define SCALAR .is_scalar = true
// clang-format on

// A register's number is `base`, plus the bits from `lowest` on, plus 32 if the word has the `extension` bit.
static const struct field_row {
    uint8_t location, lowest, base, count;
    bool is_scalar;
    uint32_t extension;
    uint32_t only_if; // the word has this bit
} fields[FIELD_COUNT] = {
    // clang-format off
    [RT] = FIELD(IN_GPR, T), [RA] = FIELD(IN_GPR, A), [RB] = FIELD(IN_GPR, B), [RC] = FIELD(IN_GPR, C),
    [RA_OR_ZERO] = FIELD(IN_GPR, A),
    [RT_NEXT] = FIELD(IN_GPR, T, 1), [RT_ATOMIC] = FIELD(IN_GPR, T, 1), [RT_COMPARED] = FIELD(IN_GPR, T, 2),

    [FRT] = FIELD(IN_VSR, T, SCALAR), [FRA] = FIELD(IN_VSR, A, SCALAR),
    [FRB] = FIELD(IN_VSR, B, SCALAR), [FRC] = FIELD(IN_VSR, C, SCALAR),
    [FRT_PAIR] = FIELD(IN_VSR, T, .count = 2, SCALAR),
    [FRA_PAIR] = FIELD(IN_VSR, A, .count = 2, SCALAR),
    [FRB_PAIR] = FIELD(IN_VSR, B, .count = 2, SCALAR),

    [VRT] = FIELD(IN_VSR, T, FIRST_VR), [VRA] = FIELD(IN_VSR, A, FIRST_VR),
    [VRB] = FIELD(IN_VSR, B, FIRST_VR), [VRC] = FIELD(IN_VSR, C, FIRST_VR),
    [VRT_SCALAR] = FIELD(IN_VSR, T, FIRST_VR, SCALAR), [VRB_SCALAR] = FIELD(IN_VSR, B, FIRST_VR, SCALAR),

    [XT] = FIELD(IN_VSR, T, .extension = 0x1), [XT_SCALAR] = FIELD(IN_VSR, T, SCALAR, .extension = 0x1),
    [XA] = FIELD(IN_VSR, A, .extension = 0x4), [XA_SCALAR] = FIELD(IN_VSR, A, SCALAR, .extension = 0x4),
    [XB] = FIELD(IN_VSR, B, .extension = 0x2), [XB_SCALAR] = FIELD(IN_VSR, B, SCALAR, .extension = 0x2),
    [XC] = FIELD(IN_VSR, C, .extension = 0x8),
    [XT_OF_DQ] = FIELD(IN_VSR, T, .extension = 0x8),
    [XT_OF_8LS] = FIELD(IN_VSR, T, .extension = 1U << 26),
    [XT_OF_8RR] = FIELD(IN_VSR, T, .extension = 1U << 16),
    [XT_PAIR] = FIELD(IN_VSR, T, .count = 2, .extension = 1U << T),
    [XA_PAIR] = FIELD(IN_VSR, A, .count = 2, .extension = 0x4),
    [ACCUMULATOR] = FIELD(IN_VSR, T, .count = 4),

    [BF] = FIELD(IN_CR_FIELD, T), [BFA] = FIELD(IN_CR_FIELD, A),
    [CR0] = FIELD(IN_CR_FIELD, IMPLIED, 0), [CR6] = FIELD(IN_CR_FIELD, IMPLIED, 6),
    [CR0_IF_RC] = FIELD(IN_CR_FIELD, IMPLIED, 0, .only_if = 0x1),
    [CR1_IF_RC] = FIELD(IN_CR_FIELD, IMPLIED, 1, .only_if = 0x1),
    [CR6_IF_RC] = FIELD(IN_CR_FIELD, IMPLIED, 6, .only_if = 0x400),
    [BT] = FIELD(IN_CR_BIT, T), [BA] = FIELD(IN_CR_BIT, A),
    [BB] = FIELD(IN_CR_BIT, B), [BC] = FIELD(IN_CR_BIT, C),
    [WHOLE_CR] = FIELD(IN_CR), [CR_BY_FXM] = FIELD(IN_CR),

    [CA] = FIELD(IN_XER), [OV] = FIELD(IN_XER),
    [OV_IF_OE] = FIELD(IN_XER, .only_if = 0x400), [XER] = FIELD(IN_XER),
    [LR] = FIELD(IN_BRANCH_REGISTER, IMPLIED, BRANCH_LR), [CTR] = FIELD(IN_BRANCH_REGISTER, IMPLIED, BRANCH_CTR),

    [AT_D ... AT_X_UNACCESSED] = FIELD(IN_MEMORY),
    [SI ... MB_TO_SH] = FIELD(IN_CONSTANT),
    // clang-format on
};

// From bit `begin` to bit `end` as the ISA numbers them, round the ends if need be.
static uint64_t mask_between(unsigned begin, unsigned end)
{
    uint64_t from_begin = UINT64_MAX >> begin;
    uint64_t up_to_end = UINT64_MAX << (63 - end);
    return begin <= end ? from_begin & up_to_end : from_begin | up_to_end;
}

static uint64_t value_of(const struct instruction *instruction, enum field field)
{
    uint32_t word = instruction->arch.word;
    unsigned long_shift = bits_of(word, B, 5) | bits_of(word, 1, 1) << 5;
    unsigned long_edge = bits_of(word, C, 5) | bits_of(word, 5, 1) << 5;
    switch (field) {
    case SI:
        return (int16_t)word;
    case SI_SHIFTED:
        return (int32_t)(word << 16);
    case SI34:
        return immediate_34(&instruction->arch) + (is_pc_relative(&instruction->arch) ? instruction->address : 0);
    case UI:
        return (uint16_t)word;
    case UI_SHIFTED:
        return word << 16;
    case MINUS_ONE:
        return UINT64_MAX;
    case PC_PLUS_DX:
        return instruction->address + 4 + (int32_t)(((word & 0xffc1) | bits_of(word, A, 5) << 1) << 16);
    case UIM:
        return bits_of(word, A, 4);
    case SHB:
        return bits_of(word, C, 4);
    case SHW:
        return bits_of(word, 8, 2);
    case SH_OF_VN:
        return bits_of(word, C, 3);
    case IX:
        return bits_of(word, 17, 1);
    case SH5:
        return bits_of(word, B, 5);
    case SH6:
        return long_shift;
    case MB_TO_ME:
        return mask_between(32 + bits_of(word, C, 5), 32 + bits_of(word, 1, 5));
    case FROM_MB:
        return mask_between(long_edge, 63);
    case UP_TO_ME:
        return mask_between(0, long_edge);
    case MB_TO_SH:
        return mask_between(long_edge, 63 - long_shift);
    case WHOLE_CR:
        return FLAGS_CR;
    case CR_BY_FXM: {
        unsigned named = 0;
        for (unsigned i = 0; i < 8; i++)
            named |= bits_of(word, 19 - i, 1) << i;
        return named;
    }
    case CA:
        return FLAGS_CARRY;
    case OV:
    case OV_IF_OE:
        return FLAGS_OVERFLOW;
    case XER:
        return FLAGS_XER;
    default:
        return 0;
    }
}

static bool is_absent(enum field field, uint32_t word)
{
    enum { COMPARE_AND_SWAP = 16, FIRST_WITHOUT_OPERAND = 24 };
    unsigned function = bits_of(word, B, 5);
    return field == NO_FIELD || fields[field].only_if & ~word ||
           (field == RT_ATOMIC && function >= FIRST_WITHOUT_OPERAND) ||
           (field == RT_COMPARED && function != COMPARE_AND_SWAP);
}

struct decoded_operand operand_of(const struct instruction *instruction, unsigned index)
{
    uint32_t word = instruction->arch.word;
    unsigned marked = instruction->arch.opcode->operands[index];
    enum field field = marked & UINT8_MAX;
    if (is_absent(field, word))
        return (struct decoded_operand){0};
    const struct field_row *row = &fields[field];
    struct decoded_operand operand = {
        .field = field,
        .location = row->location,
        .count = row->count ? row->count : 1,
        .is_scalar = row->is_scalar,
        .is_read = !(marked & OPERAND_UNREAD),
        .is_written = marked & OPERAND_WRITTEN,
        .value = value_of(instruction, field),
    };
    unsigned bits = row->lowest == IMPLIED ? 0 : bits_of(word, row->lowest, 5);
    bits = row->location == IN_CR_FIELD ? bits / 4 : bits - bits % operand.count;
    operand.number = row->base + bits + (word & row->extension ? 32 : 0);
    if (row->location == IN_GPR)
        operand.number %= ARCH_GPR_COUNT;
    if (field == RA_OR_ZERO && !bits)
        operand.location = IN_CONSTANT;
    return operand;
}
