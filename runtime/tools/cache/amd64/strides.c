// Follows one round of the loop with each register as a linear form of those at its start. See strides.h.
#include "runtime/tools/cache/amd64/strides.h"

#include <string.h>

#include "runtime/arch/amd64/decode.h"

struct value {
    struct linear_form form;
    bool is_unknown;
};

static const struct value unknown = {.is_unknown = true};

// a + b * factor
static struct value add_scaled(struct value a, struct value b, int64_t factor)
{
    a.is_unknown |= b.is_unknown;
    a.form.constant = (int64_t)((uint64_t)a.form.constant + (uint64_t)b.form.constant * factor);
    for (unsigned reg = 0; reg < ARCH_GPR_COUNT; reg++)
        a.is_unknown |= __builtin_add_overflow(a.form.factors[reg], b.form.factors[reg] * factor, &a.form.factors[reg]);
    return a;
}

static struct value constant(int64_t number)
{
    return (struct value){.form.constant = number};
}

static struct value sum_of_registers(const struct value *registers, struct memory memory)
{
    struct value sum = memory.base == NO_REGISTER ? constant(0) : registers[memory.base];
    sum.is_unknown |= memory.segment || memory.is_32_bit;
    return memory.index == NO_REGISTER ? sum : add_scaled(sum, registers[memory.index], memory.scale);
}

static bool is_wide_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value >= ZYDIS_REGISTER_RAX &&
           operand->reg.value <= ZYDIS_REGISTER_R15;
}

// For an instruction whose first operand is a whole register.
static struct value result_of(const struct emitter *emitter, const struct instruction *instruction,
                              const struct value *registers)
{
    const ZydisDecodedOperand *operands = instruction->arch.operands;
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    struct value old = registers[gpr_of(operands[0].reg.value)];
    if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
        return add_scaled(old, constant(1), mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
    if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        struct memory memory = operand_memory(emitter, instruction, 1);
        return add_scaled(sum_of_registers(registers, memory), constant(memory.displacement), 1);
    }
    if (instruction->arch.decoded.operand_count_visible != 2)
        return unknown;
    bool is_immediate = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    struct value other = is_immediate                     ? constant(operands[1].imm.value.s)
                         : is_wide_register(&operands[1]) ? registers[gpr_of(operands[1].reg.value)]
                                                          : unknown;
    if (mnemonic == ZYDIS_MNEMONIC_MOV)
        return other;
    if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)
        return add_scaled(old, other, mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
    if (mnemonic == ZYDIS_MNEMONIC_SHL && is_immediate && operands[1].imm.value.u < 31)
        return add_scaled(constant(0), old, 1L << operands[1].imm.value.u);
    return unknown;
}

static void follow(const struct emitter *emitter, const struct instruction *instruction, struct value *registers)
{
    const ZydisDecodedOperand *first = &instruction->arch.operands[0];
    bool has_result = instruction->gprs_written && is_wide_register(first) &&
                      instruction->gprs_written == 1U << gpr_of(first->reg.value);
    if (has_result) {
        registers[gpr_of(first->reg.value)] = result_of(emitter, instruction, registers);
        return;
    }
    for (uint32_t left = instruction->gprs_written; left; left &= left - 1)
        registers[__builtin_ctz(left)] = unknown;
}

// What a round adds to the register, if that is the same in every round.
static struct value step_of(const struct value *at_end, unsigned reg, uint32_t written)
{
    struct value step = at_end[reg];
    step.form.factors[reg]--;
    for (uint32_t left = written; left; left &= left - 1)
        step.is_unknown |= step.form.factors[__builtin_ctz(left)] != 0;
    return step;
}

bool strides_find(const struct emitter *emitter, struct strided_word *words)
{
    const struct block_source *source = emitter->source;
    const struct access_address *address = emitter->block->profile->addresses;
    struct value registers[ARCH_GPR_COUNT] = {0};
    for (unsigned reg = 0; reg < ARCH_GPR_COUNT; reg++)
        registers[reg].form.factors[reg] = 1;
    uint32_t written = 0;
    unsigned count = 0;
    for (const struct instruction *instruction = source->instructions; instruction <= source_last(source);
         instruction++) {
        for (const struct access *access = instruction->accesses;
             access < instruction->accesses + instruction->access_count; access++) {
            if (access->shape == SHAPE_GATHER || instruction->stack_effect != STACK_UNCHANGED)
                return false;
            struct value sum = sum_of_registers(registers, operand_memory(emitter, instruction, access->operand));
            if (sum.is_unknown)
                return false;
            if (address++->word > count)
                words[count++].first = sum.form;
        }
        follow(emitter, instruction, registers);
        written |= instruction->gprs_written;
    }
    for (struct strided_word *word = words; word < words + count; word++) {
        struct value stride = constant(0);
        for (unsigned reg = 0; reg < ARCH_GPR_COUNT; reg++)
            if (word->first.factors[reg])
                stride = add_scaled(stride, step_of(registers, reg, written), word->first.factors[reg]);
        if (stride.is_unknown)
            return false;
        word->stride = stride.form;
    }
    return true;
}
