// Enumerates and encodes instruction forms. See forms.h.
#include "tests/definedness/forms.h"

#include "common/containers/map.h"
#include "runtime/core/port.h"
#include "tests/unit/unit.h"

enum { MODRM_REGISTERS = 0xc0, RM_RBX = 3, RM_SIB = 4, FIRST_X87_OPCODE = 0xd8 };

// The fields that do not decide which instruction it is. All zeros are valid wherever anything is.
struct choices {
    uint8_t modrm, sib;
    uint8_t extensions; // of the register numbers
    uint8_t third_register, mask;
    bool zeroes, broadcasts;
    uint64_t immediate;
};

static unsigned bit(unsigned bits, unsigned from, unsigned to)
{
    return (bits >> from & 1) << to;
}

static uint8_t *encode_prefixes(const struct instruction_form *form, const struct choices *choices, uint8_t *at)
{
    static const uint8_t legacy_prefixes[] = {0, 0x66, 0xf3, 0xf2};
    unsigned inverted = ~choices->extensions;
    unsigned registers = bit(inverted, 2, 7) | bit(inverted, 1, 6) | bit(inverted, 0, 5);
    unsigned third = form->wide << 7 | (~choices->third_register & 15) << 3 | form->prefix;
    if (form->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) {
        *at++ = 0xc4;
        *at++ = registers | form->map;
        *at++ = third | form->length << 2;
    } else if (form->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        *at++ = 0x62;
        *at++ = registers | bit(inverted, 3, 4) | form->map;
        *at++ = third | 4;
        *at++ = choices->zeroes << 7 | form->length << 5 | choices->broadcasts << 4 |
                bit(~choices->third_register, 4, 3) | choices->mask;
    } else {
        if (form->prefix)
            *at++ = legacy_prefixes[form->prefix];
        if (form->wide || choices->extensions & 7)
            *at++ = 0x40 | form->wide << 3 | (choices->extensions & 7);
        if (form->map)
            *at++ = 0x0f;
        if (form->map > 1)
            *at++ = form->map == 2 ? 0x38 : 0x3a;
    }
    return at;
}

static bool encode(const struct instruction_form *form, const struct choices *choices, uint8_t bytes[32],
                   struct instruction *instruction)
{
    uint8_t *at = encode_prefixes(form, choices, bytes);
    *at++ = form->opcode;
    *at++ = choices->modrm;
    if (choices->modrm < MODRM_REGISTERS && choices->modrm % 8 == RM_SIB)
        *at++ = choices->sib;
    for (unsigned i = 0; i < 8; i++)
        *at++ = choices->immediate >> 8 * i;
    return decode_instruction(0, bytes, at - bytes, instruction) == DECODE_OK;
}

static bool changes_only_data(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_SEGOP:
    case ZYDIS_CATEGORY_RDWRFSGS:
    case ZYDIS_CATEGORY_RDRAND:
    case ZYDIS_CATEGORY_RDSEED:
    case ZYDIS_CATEGORY_RDPID:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
    case ZYDIS_CATEGORY_WAITPKG:
    case ZYDIS_CATEGORY_AMX_TILE:
    case ZYDIS_CATEGORY_VTX:
        return false;
    default:
        break;
    }
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
    case ZYDIS_MNEMONIC_FNSAVE:
    case ZYDIS_MNEMONIC_FRSTOR:
    case ZYDIS_MNEMONIC_FNSTENV:
    case ZYDIS_MNEMONIC_FLDENV:
    case ZYDIS_MNEMONIC_FLDCW:
    case ZYDIS_MNEMONIC_FINCSTP:
    case ZYDIS_MNEMONIC_FDECSTP:
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
        return false;
    case ZYDIS_MNEMONIC_BSWAP: // its 16-bit form has no specified result
        return decoded->operand_width > 16;
    default:
        return !(decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) && decoded->meta.isa_ext != ZYDIS_ISA_EXT_KNCV;
    }
}

static bool is_runnable(const struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    uint32_t data_gprs = 0;
    uint32_t pointer_gprs = 0;
    for (unsigned i = 0; i < arch->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &arch->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN) {
            if (gpr_of(operand->mem.base) < 0)
                return false;
            pointer_gprs |= 1U << gpr_of(operand->mem.base);
        }
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        ZydisRegister reg = operand->reg.value;
        if (reg == ZYDIS_REGISTER_ST7 || reg == ZYDIS_REGISTER_MM7 || reg == ZYDIS_REGISTER_PKRU ||
            ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_SEGMENT)
            return false;
        if (gpr_of(reg) >= 0 && i < arch->decoded.operand_count_visible)
            data_gprs |= 1U << gpr_of(reg);
    }
    return instruction->flow == FLOW_NEXT && !(instruction->gprs_used & 1U << RSP) && !(data_gprs & pointer_gprs) &&
           changes_only_data(&arch->decoded);
}

static struct choices plainest_choices(const struct instruction_form *form)
{
    // A gather needs a mask, and three different registers.
    bool gathers = form->modrm < MODRM_REGISTERS && form->modrm % 8 == RM_SIB;
    return (struct choices){.modrm = form->modrm,
                            .sib = 7 << 3 | RM_RBX,
                            .mask = gathers,
                            .third_register = gathers && form->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ? 9 : 0};
}

static bool is_prefix_or_escape(const struct instruction_form *form, const ZydisDecodedInstruction *decoded)
{
    return decoded->encoding != form->encoding || decoded->opcode != form->opcode ||
           (unsigned)decoded->opcode_map != form->map;
}

static void add_forms_of_opcode(form_list *forms, struct instruction_form form)
{
    struct map seen = {0};
    bool is_x87 =
        form.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && !form.map && form.opcode / 8 == FIRST_X87_OPCODE / 8;
    for (unsigned modrm = 0; modrm < 256; modrm++) {
        bool in_memory = modrm < MODRM_REGISTERS;
        if (in_memory ? modrm >= 0x40 || (modrm % 8 != RM_RBX && modrm % 8 != RM_SIB) : !is_x87 && modrm % 8 != 1)
            continue;
        uint8_t bytes[32];
        struct instruction instruction;
        form.modrm = modrm;
        struct choices choices = plainest_choices(&form);
        if (!encode(&form, &choices, bytes, &instruction) || is_prefix_or_escape(&form, &instruction.arch.decoded) ||
            !is_runnable(&instruction))
            continue;
        form.mnemonic = instruction.arch.decoded.mnemonic;
        if (!map_get(&seen, form.mnemonic * 2 + in_memory))
            *VECTOR_PUSH(forms) = form;
        map_put(&seen, form.mnemonic * 2 + in_memory, 1);
    }
    map_clear(&seen);
}

form_list forms_find(ZydisInstructionEncoding encoding)
{
    bool is_legacy = encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    bool is_evex = encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    form_list forms = {0};
    struct instruction_form form = {.encoding = encoding};
    for (form.map = !is_legacy; form.map < (is_evex ? 7 : 4); form.map++)
        for (form.length = 0; form.length < (is_legacy ? 1 : is_evex ? 3 : 2); form.length++)
            for (unsigned rest = 0; rest < 256 * 8; rest++) {
                form.opcode = rest / 8;
                form.prefix = rest / 2 % 4;
                form.wide = rest % 2;
                add_forms_of_opcode(&forms, form);
            }
    return forms;
}

// Registers are often the same one, and immediates often small, since both have rules of their own.
static struct choices random_choices(const struct instruction_form *form, uint64_t *seed)
{
    struct choices choices = plainest_choices(form);
    uint64_t bits = test_random(seed);
    bool in_memory = form->modrm < MODRM_REGISTERS;
    if (bits & 1)
        choices.modrm = (choices.modrm & 0xc7) | (bits & 0x38);
    if (!in_memory)
        choices.modrm = (choices.modrm & 0xf8) | (bits & 6 ? bits >> 8 & 7 : choices.modrm >> 3 & 7);
    choices.sib = (bits >> 8 & 0xf8) | RM_RBX;
    if (form->mnemonic == ZYDIS_MNEMONIC_LEA) {
        choices.modrm = (bits & 0x78) | RM_SIB;
        choices.sib = bits >> 8;
    }
    choices.extensions = bits & 1 << 16 ? bits >> 17 & (in_memory ? 0xc : 0xf) : 0;
    if (bits & 3 << 22)
        choices.third_register = bits & 3 << 24 ? bits >> 26 & 31 : choices.modrm & 7;
    choices.mask = bits & 3ULL << 32 ? bits >> 34 & 7 : 0;
    choices.zeroes = (bits >> 38 & 3) == 0;
    choices.broadcasts = (bits >> 40 & 3) == 0;
    choices.immediate = test_random(seed) & (bits >> 42 & 1 ? 0x1f : UINT64_MAX);
    return choices;
}

void form_instantiate(const struct instruction_form *form, uint64_t *seed, uint8_t bytes[32],
                      struct instruction *instruction)
{
    for (;;) {
        struct choices choices = random_choices(form, seed);
        if (encode(form, &choices, bytes, instruction) && instruction->arch.decoded.mnemonic == form->mnemonic &&
            !is_prefix_or_escape(form, &instruction->arch.decoded) && is_runnable(instruction))
            return;
    }
}
