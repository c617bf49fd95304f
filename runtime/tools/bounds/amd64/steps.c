// Decodes amd64 instructions into steps.
#include "runtime/tools/bounds/steps.h"

#include "runtime/arch/amd64/condition.h"
#include "runtime/arch/amd64/decode.h"

// An addition leaves flags that tell the sign of its result, but whose carry compares nothing.
enum { SIGNED_COMPARISON = FIRST_COMPARISON, UNSIGNED_COMPARISON };

uint64_t arch_table_address(const struct module *module, uint64_t function)
{
    (void)module, (void)function;
    return 0;
}

uint32_t arch_result_registers(void)
{
    return 1U << RAX | 1U << RDX;
}

static unsigned place_of_register(ZydisRegister reg)
{
    return reg == ZYDIS_REGISTER_NONE ? NO_PLACE : gpr_of(reg) >= 0 ? (unsigned)gpr_of(reg) : UNKNOWN_PLACE;
}

static struct step address_of(const struct instruction *instruction, const ZydisDecodedOperand *operand, unsigned to)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    if (instruction->arch.decoded.address_width != 64 || memory->segment == ZYDIS_REGISTER_FS ||
        memory->segment == ZYDIS_REGISTER_GS || operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return step_copy(to, UNKNOWN_PLACE);
    if (memory->base == ZYDIS_REGISTER_RIP)
        return step_sum(to, NO_PLACE, NO_PLACE, 0,
                        (int64_t)instruction->address + instruction->length + memory->disp.value);
    return step_sum(to, place_of_register(memory->base), place_of_register(memory->index), memory->scale,
                    memory->disp.value);
}

// A place and a constant, which add up to the operand's value. What the instruction loads is in the first temporary.
struct input {
    unsigned place;
    int64_t constant;
};

static struct input input_of(const struct instruction *instruction, unsigned index)
{
    const ZydisDecodedOperand *operand = &instruction->arch.operands[index];
    if (index >= instruction->arch.decoded.operand_count_visible)
        return (struct input){UNKNOWN_PLACE, 0};
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (struct input){NO_PLACE, operand->imm.value.s};
    if (operand->size != 32 && operand->size != 64)
        return (struct input){UNKNOWN_PLACE, 0};
    return (struct input){
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? place_of_register(operand->reg.value) : FIRST_TEMPORARY, 0};
}

static struct step test_of(enum step_kind kind, unsigned to, unsigned condition)
{
    unsigned even = condition & ~1U;
    enum relation relation = even == IF_EQUAL                                        ? IS_EQUAL
                             : even == IF_LESS_OR_EQUAL || even == IF_BELOW_OR_EQUAL ? IS_NOT_GREATER
                                                                                     : IS_LESS;
    unsigned comparison = even == IF_OVERFLOW || even == IF_PARITY        ? UNKNOWN_PLACE
                          : even == IF_BELOW || even == IF_BELOW_OR_EQUAL ? UNSIGNED_COMPARISON
                                                                          : SIGNED_COMPARISON;
    return step_testing(kind, to, comparison, relation ^ (condition & 1));
}

static bool has_one_register_twice(const struct instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->arch.operands;
    return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

static struct step multiply(unsigned to, struct input a, struct input b)
{
    return b.place == NO_PLACE ? step_sum(to, NO_PLACE, a.place, (int32_t)b.constant, 0)
                               : step_of_kind(STEP_PRODUCT, to, a.place, b.place);
}

// The new value of a first operand of 32 or 64 bits, or what a comparison subtracts.
static struct step compute(const struct instruction *instruction, unsigned to)
{
    const ZydisDecodedOperand *operands = instruction->arch.operands;
    struct input a = input_of(instruction, 0), b = input_of(instruction, 1);
    struct step unknown = step_copy(to, UNKNOWN_PLACE);
    switch (instruction->arch.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return step_sum(to, b.place, NO_PLACE, 0, b.constant);
    case ZYDIS_MNEMONIC_MOVZX:
        return operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER
                   ? step_of_kind(STEP_COPY_TRUTH, to, place_of_register(operands[1].reg.value), NO_PLACE)
                   : unknown;
    case ZYDIS_MNEMONIC_MOVSXD:
        return step_narrowed(step_copy(to, b.place), true);
    case ZYDIS_MNEMONIC_CDQE:
        return step_narrowed(step_copy(to, RAX), true);
    case ZYDIS_MNEMONIC_LEA:
        return address_of(instruction, &operands[1], to);
    case ZYDIS_MNEMONIC_OR: // compilers add small constants to aligned numbers this way
        return b.place == NO_PLACE && b.constant > 0 ? step_sum(to, a.place, NO_PLACE, 0, b.constant) : unknown;
    case ZYDIS_MNEMONIC_ADD:
        return step_sum(to, a.place, b.place, 1, b.constant);
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
        return step_sum(to, a.place, b.place, -1, -b.constant);
    case ZYDIS_MNEMONIC_INC:
        return step_sum(to, a.place, NO_PLACE, 0, 1);
    case ZYDIS_MNEMONIC_DEC:
        return step_sum(to, a.place, NO_PLACE, 0, -1);
    case ZYDIS_MNEMONIC_NEG:
        return step_sum(to, NO_PLACE, a.place, -1, 0);
    case ZYDIS_MNEMONIC_NOT:
        return step_sum(to, NO_PLACE, a.place, -1, -1);
    case ZYDIS_MNEMONIC_TEST:
        return has_one_register_twice(instruction) ? step_copy(to, a.place) : unknown;
    case ZYDIS_MNEMONIC_XOR:
        return has_one_register_twice(instruction) ? step_copy(to, NO_PLACE) : unknown;
    case ZYDIS_MNEMONIC_SHL:
        return b.place == NO_PLACE && (uint64_t)b.constant < 31 ? step_sum(to, NO_PLACE, a.place, 1 << b.constant, 0)
                                                                : unknown;
    case ZYDIS_MNEMONIC_IMUL:
        return instruction->arch.decoded.operand_count_visible == 3 ? multiply(to, b, input_of(instruction, 2))
                                                                    : multiply(to, a, b);
    default:
        return unknown;
    }
}

static void add_access(struct step_list *list, const struct instruction *instruction, const struct access *access,
                       enum step_kind kind, unsigned data)
{
    struct step step = access->shape == SHAPE_PLAIN && instruction->access_count == 1
                           ? address_of(instruction, &instruction->arch.operands[access->operand], data)
                           : step_copy(data, UNKNOWN_PLACE);
    step.kind = kind;
    step.size = access->size;
    steps_add(list, step);
}

static void add_flags(struct step_list *list, const struct instruction *instruction, unsigned result)
{
    const ZydisAccessedFlags *flags = instruction->arch.decoded.cpu_flags;
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    if (!flags || !(flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        return;
    bool subtracts = mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_CMP;
    steps_add(list, step_copy(SIGNED_COMPARISON, result));
    steps_add(list, step_copy(UNSIGNED_COMPARISON, subtracts ? result : UNKNOWN_PLACE));
}

static bool has_integer_operands(const struct instruction *instruction)
{
    ZydisISAExt extension = instruction->arch.decoded.meta.isa_ext;
    return extension == ZYDIS_ISA_EXT_BASE || extension == ZYDIS_ISA_EXT_LONGMODE;
}

static void read_integer_instruction(struct step_list *list, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    const ZydisDecodedOperand *first = &instruction->arch.operands[0];
    bool writes_register = first->type == ZYDIS_OPERAND_TYPE_REGISTER && gpr_of(first->reg.value) >= 0 &&
                           first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    unsigned result = writes_register ? (unsigned)gpr_of(first->reg.value) : SECOND_TEMPORARY;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const struct access *access = &instruction->accesses[i];
        if (access->kind & ACCESS_READ)
            add_access(list, instruction, access, STEP_LOAD, access->size >= 4 ? FIRST_TEMPORARY : NO_PLACE);
    }
    struct step step = step_copy(result, UNKNOWN_PLACE);
    if (decoded->meta.category == ZYDIS_CATEGORY_SETCC)
        step = test_of(STEP_TRUTH, result, decoded->opcode & 0xf);
    else if (first->size == 32 || first->size == 64)
        step = compute(instruction, result);
    step.is_narrow |= first->size == 32;
    steps_add(list, step);
    if (writes_memory(instruction))
        add_access(list, instruction, &instruction->accesses[instruction->access_count - 1], STEP_STORE, result);
    add_flags(list, instruction, result);
}

void arch_read_steps(struct step_list *list, const struct instruction *instruction)
{
    enum { FIRST_COUNTING_BRANCH = 0xe0 };
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    if (instruction->flow == FLOW_BRANCH && decoded->opcode < FIRST_COUNTING_BRANCH &&
        decoded->mnemonic != ZYDIS_MNEMONIC_XBEGIN)
        steps_add(list, test_of(STEP_BRANCH, NO_PLACE, decoded->opcode & 0xf));
    if (instruction->flow != FLOW_NEXT || decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
        return;
    if (instruction->stack_effect == STACK_PUSH_POP) {
        steps_add(list, step_sum(RSP, RSP, NO_PLACE, 0, instruction->stack_change));
    } else if (has_integer_operands(instruction) && decoded->operand_count) {
        read_integer_instruction(list, instruction);
    } else {
        for (unsigned i = 0; i < instruction->access_count; i++) {
            const struct access *access = &instruction->accesses[i];
            add_access(list, instruction, access, access->kind & ACCESS_WRITE ? STEP_STORE : STEP_LOAD, NO_PLACE);
        }
        add_flags(list, instruction, UNKNOWN_PLACE);
    }
}
