// Which taint bits an instruction reads or writes. While none of them is set and its memory is clean, the precise step
// would change nothing, so the translator leaves it out. This runs for every instruction that is translated.
#include "runtime/tools/definedness/amd64/lower.h"

enum vector_parts { LOW_PART = 1, HIGH_PART = 2, UPPER_PART = 4 };

static void touch(struct taint_mask *mask, unsigned bit)
{
    mask->words[bit / 32] |= 1U << bit % 32;
}

static void touch_vector(struct taint_mask *mask, unsigned vector, unsigned parts)
{
    if (vector >= 16) {
        touch(mask, TAINT_EXTRA_VECTORS + vector - 16);
        return;
    }
    if (parts & LOW_PART)
        touch(mask, TAINT_VECTOR_LOW + vector);
    if (parts & HIGH_PART)
        touch(mask, TAINT_VECTOR_HIGH + vector);
    if (parts & UPPER_PART)
        touch(mask, TAINT_VECTOR_UPPER + vector);
}

static unsigned parts_within(unsigned bits)
{
    return LOW_PART | (bits > 64 ? HIGH_PART : 0) | (bits > 128 ? UPPER_PART : 0);
}

static unsigned parts_of(const struct arch_instruction *arch, const struct row *row, const ZydisDecodedOperand *operand)
{
    unsigned zeroed = is_written(operand) && zeroes_upper_lanes(&arch->decoded) ? UPPER_PART : 0;
    if (row->form == FORM_SCALAR) {
        ZydisRegister destination = register_in(&arch->operands[0]);
        if (vector_of(destination) < 0 || !is_written(&arch->operands[0]))
            return LOW_PART;
        ZydisRegister donor = scalar_donor(arch, row);
        bool moves_high_part = donor != destination && (operand->id == 0 || operand->reg.value == donor);
        return LOW_PART | zeroed | (moves_high_part ? HIGH_PART : 0);
    }
    bool size_is_true = row->form != FORM_UNLISTED && !(row->traits & READS_ALL) && !is_written(operand);
    unsigned register_bits = operand->reg.value >= ZYDIS_REGISTER_YMM0 ? 256 : 128;
    return parts_within(size_is_true ? operand->size : register_bits) | zeroed;
}

static void touch_operand(struct taint_mask *mask, const struct arch_instruction *arch, const struct row *row,
                          const ZydisDecodedOperand *operand)
{
    ZydisRegister reg = register_in(operand);
    if (vector_of(reg) >= 0)
        touch_vector(mask, vector_of(reg), parts_of(arch, row, operand));
    else if (is_mmx_register(reg))
        touch(mask, TAINT_X87);
    else if (is_mask_register(reg) && (reg != ZYDIS_REGISTER_K0 || operand->encoding != ZYDIS_OPERAND_ENCODING_MASK))
        touch(mask, TAINT_MASKS + (reg - ZYDIS_REGISTER_K0));
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && vector_of(operand->mem.index) >= 0)
        touch_vector(mask, vector_of(operand->mem.index), LOW_PART | HIGH_PART | UPPER_PART);
}

struct taint_mask definedness_touched(const struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    const struct row *row = row_of(&arch->decoded);
    struct taint_mask mask = {0};
    if (row->form == FORM_NO_EFFECT)
        return mask;
    mask.words[0] = instruction->gprs_used & ~(1U << RSP);
    if (instruction->flags_read | flags_changed(&arch->decoded))
        touch(&mask, TAINT_FLAGS);
    if (arch->decoded.meta.isa_ext == ZYDIS_ISA_EXT_BASE && row->form != FORM_X87)
        return mask;

    if (row->form == FORM_X87 || row->form == FORM_X87_RESET)
        touch(&mask, TAINT_X87);
    if (row->traits & X87_STATUS || row->form == FORM_X87_RESET)
        touch(&mask, TAINT_X87_STATUS);
    if (row->form == FORM_ZERO_VECTORS)
        for (unsigned vector = 0; vector < 16; vector++)
            touch_vector(&mask, vector, row->variant ? LOW_PART | HIGH_PART | UPPER_PART : UPPER_PART);
    if (row->traits & WRITES_MASK_PAIR)
        touch(&mask, TAINT_MASKS + ((arch->operands[0].reg.value - ZYDIS_REGISTER_K0) ^ 1));
    for (unsigned i = 0; i < arch->decoded.operand_count; i++)
        touch_operand(&mask, arch, row, &arch->operands[i]);
    return mask;
}
