// What amd64 instructions do to linear forms. Whatever is not listed makes its results unknown.
#include "runtime/arch/amd64/condition.h"
#include "runtime/arch/amd64/decode.h"
#include "runtime/tools/bounds/machine.h"

static const struct form unknown;

uint32_t arch_slot_bases(bool is_unoptimised)
{
    return 1U << RSP | (is_unoptimised ? 1U << RBP : 0);
}

static struct form register_value(const struct machine *machine, ZydisRegister reg)
{
    return reg == ZYDIS_REGISTER_NONE ? form_constant(0) : gpr_of(reg) >= 0 ? machine->values[gpr_of(reg)] : unknown;
}

static struct form address_of(struct machine *machine, const struct instruction *instruction,
                              const ZydisDecodedOperand *operand, bool is_narrow)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    if (instruction->arch.decoded.address_width != 64 || memory->segment == ZYDIS_REGISTER_FS ||
        memory->segment == ZYDIS_REGISTER_GS || operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return unknown;
    struct form base = memory->base == ZYDIS_REGISTER_RIP ? form_constant(instruction->address + instruction->length)
                                                          : register_value(machine, memory->base);
    base = machine_add(machine, form_constant(memory->disp.value), base, 1, is_narrow);
    return machine_add(machine, base, register_value(machine, memory->index), memory->scale, is_narrow);
}

static struct form operand_value(const struct machine *machine, const ZydisDecodedOperand *operand, struct form loaded)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return form_constant(operand->imm.value.u);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return loaded;
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32
               ? register_value(machine, operand->reg.value)
               : unknown;
}

static struct test test_of(const struct machine *machine, unsigned condition)
{
    struct test test = machine->comparisons[0];
    unsigned even = condition & ~1U;
    if (even == IF_EQUAL)
        test.relation = IS_EQUAL;
    else if (!test.tells_only_equality && (even == IF_LESS || even == IF_BELOW))
        test.relation = IS_LESS;
    else if (!test.tells_only_equality && (even == IF_LESS_OR_EQUAL || even == IF_BELOW_OR_EQUAL))
        test.relation = IS_NOT_GREATER;
    else
        return (struct test){0};
    test.relation ^= condition & 1;
    test.is_unsigned = even == IF_BELOW || even == IF_BELOW_OR_EQUAL;
    return machine_resolve(machine, test);
}

struct test arch_evaluate_branch(struct machine *machine, const struct instruction *instruction)
{
    enum { FIRST_COUNTING_BRANCH = 0xe0 };
    uint8_t opcode = instruction->arch.decoded.opcode;
    machine_forget_registers(machine, instruction->gprs_written);
    return opcode >= FIRST_COUNTING_BRANCH || instruction->arch.decoded.meta.category != ZYDIS_CATEGORY_COND_BR ||
                   instruction->arch.decoded.mnemonic == ZYDIS_MNEMONIC_XBEGIN
               ? (struct test){0}
               : test_of(machine, opcode & 0xf);
}

// It is narrow until movzx clears the other bytes of the register.
static struct form make_truth(struct machine *machine, unsigned condition)
{
    struct form truth = machine_make_truth(machine, test_of(machine, condition));
    truth.is_narrow = true;
    return truth;
}

static struct form add_and_compare(struct machine *machine, struct form a, struct form b, int factor, bool is_narrow)
{
    struct form sum = machine_add(machine, a, b, factor, is_narrow);
    machine_compare(machine, 0, sum, form_constant(0), is_narrow);
    machine->comparisons[0].tells_only_equality = true;
    return sum;
}

// The new value of the first operand.
static struct form compute(struct machine *machine, const struct instruction *instruction, struct form loaded)
{
    const ZydisDecodedOperand *operands = instruction->arch.operands;
    unsigned count = instruction->arch.decoded.operand_count_visible;
    struct form a = count > 0 ? operand_value(machine, &operands[0], loaded) : unknown;
    struct form b = count > 1 ? operand_value(machine, &operands[1], loaded) : unknown, zero = form_constant(0);
    bool is_narrow = operands[0].size == 32;
    bool is_one_register = count > 1 && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                           operands[0].reg.value == operands[1].reg.value;
    switch (instruction->arch.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return machine_add(machine, zero, b, 1, is_narrow);
    case ZYDIS_MNEMONIC_MOVZX: {
        bool is_truth = operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[1].reg.value == ZYDIS_REGISTER_AL &&
                        machine->values[RAX].is_truth;
        return (struct form){.is_truth = is_truth};
    }
    case ZYDIS_MNEMONIC_MOVSXD:
        return is_narrow ? unknown : machine_sign_extend(machine, b);
    case ZYDIS_MNEMONIC_CDQE:
        return machine_sign_extend(machine, machine->values[RAX]);
    case ZYDIS_MNEMONIC_LEA:
        return address_of(machine, instruction, &operands[1], is_narrow);
    case ZYDIS_MNEMONIC_ADD:
        return add_and_compare(machine, a, b, 1, is_narrow);
    case ZYDIS_MNEMONIC_INC:
        return add_and_compare(machine, a, form_constant(1), 1, is_narrow);
    case ZYDIS_MNEMONIC_DEC:
        return add_and_compare(machine, a, form_constant(1), -1, is_narrow);
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
        machine_compare(machine, 0, a.is_known ? a : unknown, b, is_narrow);
        return machine_add(machine, a, b, -1, is_narrow);
    case ZYDIS_MNEMONIC_TEST:
        if (is_one_register && !(a.is_truth && a.is_narrow))
            machine_compare(machine, 0, a, zero, is_narrow);
        return unknown;
    case ZYDIS_MNEMONIC_XOR:
        return is_one_register ? zero : unknown;
    case ZYDIS_MNEMONIC_NEG:
        return machine_add(machine, zero, a, -1, is_narrow);
    case ZYDIS_MNEMONIC_SHL:
        return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && b.constant < 31
                   ? machine_add(machine, zero, a, 1ULL << b.constant, is_narrow)
                   : unknown;
    case ZYDIS_MNEMONIC_IMUL:
        return count < 2 ? unknown
                         : machine_multiply(machine, count == 2 ? a : operand_value(machine, &operands[2], loaded), b,
                                            is_narrow);
    default:
        return unknown;
    }
}

static struct form access_address(struct machine *machine, const struct instruction *instruction,
                                  const struct access *access)
{
    return access->shape == SHAPE_PLAIN
               ? address_of(machine, instruction, &instruction->arch.operands[access->operand], false)
               : unknown;
}

void arch_evaluate(struct machine *machine, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    const ZydisDecodedOperand *first = &instruction->arch.operands[0];
    const struct access *accesses = instruction->accesses;
    struct form addresses[COUNT_OF(instruction->accesses)], loaded = unknown, result = unknown;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        addresses[i] = access_address(machine, instruction, &accesses[i]);
        if (accesses[i].kind & ACCESS_READ)
            loaded = machine_load(machine, instruction->address, addresses[i], accesses[i].size);
    }
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        machine->comparisons[0] = (struct test){0};
    bool has_first = decoded->operand_count > 0;
    if (has_first && decoded->meta.category == ZYDIS_CATEGORY_SETCC && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
        first->reg.value == ZYDIS_REGISTER_AL)
        result = make_truth(machine, decoded->opcode & 0xf);
    else if (has_first && (first->size == 32 || first->size == 64))
        result = compute(machine, instruction, loaded);

    for (unsigned i = 0; i < instruction->access_count; i++)
        if (accesses[i].kind & ACCESS_WRITE)
            machine_store(machine, instruction->address, addresses[i], accesses[i].size, result);
    machine_forget_registers(machine, instruction->gprs_written);
    if (has_first && first->type == ZYDIS_OPERAND_TYPE_REGISTER && gpr_of(first->reg.value) >= 0 &&
        first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        machine_set(machine, gpr_of(first->reg.value), result);
}
