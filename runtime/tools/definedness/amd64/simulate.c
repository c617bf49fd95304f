// Works out what the instructions of a look-ahead would compute. See runtime/tools/definedness/branch.h.
#include "runtime/tools/definedness/amd64/flag_rules.h"
#include "runtime/tools/definedness/branch.h"

struct outcome {
    uint64_t result, flags;
};

bool plan_can_be_simulated(const struct step_plan *plan)
{
    rule_function *rule = plan->rule;
    if (plan->addresses[0].is_used || plan->output_count > 1)
        return false;
    if (rule == rule_order_floats)
        return true;
    for (unsigned i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].kind == OPERAND_REGISTER)
            return false;
    if (plan->output_count &&
        (plan->outputs[0].kind != OPERAND_GPR || plan->outputs[0].place / 8 == ARCH_STACK_POINTER))
        return false;
    return (rule == rule_copy && (plan->input_count || plan->flags_written)) || rule == rule_sign_extend ||
           rule == rule_scaled_sum || rule == rule_bitwise || rule == rule_set || rule == rule_select ||
           (rule == rule_add && !(plan->variant & ADD_WITH_CARRY)) || (rule == rule_test_bit && !plan->output_count) ||
           (rule == rule_shift && plan->variant <= SHIFT_RIGHT_SIGNED && !plan->flags_read);
}

static uint64_t value_of(const struct thread *thread, const struct step_plan *plan, unsigned input)
{
    struct operand operand = plan->inputs[input];
    uint64_t values[VALUE_WORDS];
    values[0] = plan->constant;
    if (operand.kind == OPERAND_GPR)
        values[0] = thread->registers.gpr[operand.place / 8] >> operand.place % 8 * 8;
    else if (operand.kind == OPERAND_REGISTER)
        arch_register_values(operand, values);
    return input < plan->input_count ? values[0] & ones(operand.size * 8) : 0;
}

static struct outcome with_flags(uint64_t result, unsigned bits, bool carry, bool overflow)
{
    result &= ones(bits);
    return (struct outcome){result, (result ? 0 : FLAG_ZERO) | (result & sign_bit(bits) ? FLAG_SIGN : 0) |
                                        (count_ones(result & 0xff) % 2 ? 0 : FLAG_PARITY) | (carry ? FLAG_CARRY : 0) |
                                        (overflow ? FLAG_OVERFLOW : 0)};
}

static struct outcome outcome_of_shift(enum shift shift, uint64_t a, uint64_t count, unsigned bits)
{
    count &= bits == 64 ? 63 : 31;
    if (shift == SHIFT_LEFT)
        return with_flags(a << count, bits, count && a << (count - 1) & sign_bit(bits), false);
    __int128 wide = shift == SHIFT_RIGHT ? (__int128)a : sign_extend(a, bits);
    return with_flags((uint64_t)(wide >> count), bits, count && wide >> (count - 1) & 1, false);
}

// What the instruction itself would compute.
static struct outcome outcome_of(const struct thread *thread, const struct step_plan *plan)
{
    rule_function *rule = plan->rule;
    unsigned bits = plan->lane_bits;
    uint64_t a = value_of(thread, plan, 0);
    uint64_t b = value_of(thread, plan, 1);
    if (rule == rule_add && plan->variant == ADD_SUBTRACTS)
        return with_flags(a - b, bits, a < b, (a ^ b) & (a ^ (a - b)) & sign_bit(bits));
    if (rule == rule_add)
        return with_flags(a + b, bits, ((a + b) & ones(bits)) < a, ~(a ^ b) & (a ^ (a + b)) & sign_bit(bits));
    if (rule == rule_bitwise)
        return with_flags(word_bitwise(plan->variant, word_known(a), word_known(b)).value, bits, false, false);
    if (rule == rule_shift)
        return outcome_of_shift(plan->variant, a, b, bits);
    if (rule == rule_test_bit)
        return with_flags(1, bits, a >> b % bits & 1, false);
    if (rule == rule_order_floats) {
        unsigned relation = relation_of_floats(a, b, bits);
        return (struct outcome){0, (relation & (WHEN_LESS | WHEN_UNORDERED) ? FLAG_CARRY : 0) |
                                       (relation & (WHEN_EQUAL | WHEN_UNORDERED) ? FLAG_ZERO : 0) |
                                       (relation & WHEN_UNORDERED ? FLAG_PARITY : 0)};
    }
    if (rule == rule_scaled_sum)
        a += b + (value_of(thread, plan, 2) << plan->variant);
    else if (rule == rule_sign_extend)
        a = sign_extend(a, bits);
    else if (rule == rule_set)
        a = condition_truth(thread, plan->variant).value;
    else if (rule == rule_select)
        a = condition_truth(thread, plan->variant).value ? b : a;
    else if (plan->input_count && plan->variant == COPY_INVERTS)
        a = ~a;
    return with_flags(a, 64, false, false);
}

void plan_simulate(struct thread *thread, const struct step_plan *plan)
{
    struct outcome outcome = outcome_of(thread, plan);
    struct registers *registers = &thread->registers;
    plan->step(thread, plan);
    registers->flags = (registers->flags & ~(uint64_t)plan->flags_written) | (outcome.flags & plan->flags_written);
    if (!plan->output_count)
        return;
    struct operand output = plan->outputs[0];
    uint64_t *gpr = &registers->gpr[output.place / 8];
    unsigned shift = output.place % 8 * 8;
    *gpr = (*gpr & ~(ones(output.span * 8) << shift)) | (outcome.result & ones(output.size * 8)) << shift;
}
