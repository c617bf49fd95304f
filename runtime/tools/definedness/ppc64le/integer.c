// The step of instructions that compute on scalars in registers. Each is carried out on partly known words (word.h),
// which gives the undefined bits of its result, and with them the value that a record form or a look-ahead needs.
// Lean context.
#include "runtime/tools/definedness/branch.h"
#include "runtime/tools/definedness/ppc64le/power_rules.h"

#define FIELD_MASK 0x01010101U

struct operation_inputs {
    const struct thread *thread;
    const struct step_plan *plan;
    unsigned bits;
    struct word a, b, c, last;
};

struct outcome {
    struct word result; // of the first output
    struct word flags;  // as in XER
    struct word equal;  // whether the result is zero, where that is known better than its bits tell
};

static const struct word unknown = {0, UINT64_MAX};

// ---- Operands.

static bool is_in_cr(struct operand operand)
{
    return operand.kind == OPERAND_REGISTER && operand.place / 8 >= FIRST_CR_CELL && operand.place / 8 < LR_CELL;
}

// How far the first bit of such an operand is from the low end of the register. The next ones are below it.
static unsigned place_in_cr(struct operand operand)
{
    return 31 - (operand.place / 8 - FIRST_CR_CELL) * CR_FIELD_BITS - operand.place % 8;
}

static uint64_t value_of(const struct thread *thread, struct operand operand)
{
    const struct registers *registers = &thread->registers;
    unsigned cell = operand.place / 8;
    uint64_t values[VALUE_WORDS];
    values[0] = 0;
    if (operand.kind == OPERAND_GPR)
        return registers->gpr[cell];
    if (cell == LR_CELL || cell == CTR_CELL)
        return cell == LR_CELL ? registers->lr : registers->ctr;
    if (cell >= FIRST_VECTOR_CELL)
        arch_register_values(operand, values);
    else
        for (unsigned i = 0; i < operand.size; i++)
            values[0] |= (registers->cr >> (place_in_cr(operand) - i) & 1) << 8 * i;
    return values[0];
}

struct word scalar_input(const struct thread *thread, const struct step_plan *plan, unsigned input)
{
    struct operand operand = plan->inputs[input];
    if (input >= plan->input_count)
        return word_known(0);
    if (operand.kind == OPERAND_CONSTANT)
        return word_known(power_plan_of(plan)->constants[input] & ones(operand.size * 8));
    struct word word = word_of(value_of(thread, operand), register_word(thread, operand));
    return word_masked(word, ones(operand.size * 8) & (is_in_cr(operand) ? FIELD_MASK : UINT64_MAX));
}

origin_id origin_of_inputs(const struct thread *thread, const struct step_plan *plan)
{
    const origin_id *origins = register_shadow_of(thread)->origins;
    if (plan->rule == rule_select && !condition_truth(thread, plan->variant).undefined)
        return origins[plan->inputs[condition_truth(thread, plan->variant).value].place / 8];
    for (unsigned i = 0; i < plan->input_count; i++)
        if (plan->inputs[i].kind != OPERAND_CONSTANT && register_word(thread, plan->inputs[i]))
            return origins[plan->inputs[i].place / 8];
    return origins[ARCH_FLAGS_CELL];
}

// ---- Truths and fields.

static struct word filled_by(struct word truth, uint64_t mask)
{
    return word_masked(word_sign_extended(truth, 1), mask);
}

static struct word byte_of(struct word word, unsigned byte)
{
    return word_masked(word_shifted_right(word, 8UL * byte), UINT8_MAX);
}

struct word field_of(struct word less, struct word greater, struct word equal, struct word summary)
{
    return word_or(word_or(less, word_shifted_left(greater, 8UL * CR_GREATER)),
                   word_or(word_shifted_left(equal, 8UL * CR_EQUAL), word_shifted_left(summary, 8UL * CR_SUMMARY)));
}

static struct word summary_overflow(const struct thread *thread)
{
    return word_known(thread->registers.xer >> 31 & 1);
}

static struct word compared(const struct operation_inputs *in, bool is_signed)
{
    struct word a = is_signed ? word_biased(in->a, in->bits) : in->a;
    struct word b = is_signed ? word_biased(in->b, in->bits) : in->b;
    return field_of(word_is_below(a, b), word_is_below(b, a), word_is_equal(a, b), summary_overflow(in->thread));
}

static struct word compared_floats(struct word a, struct word b)
{
    unsigned relations = possible_relations(COMPARE_FLOATS, a, b, 64);
    struct word truths[4];
    for (unsigned i = 0; i < COUNT_OF(truths); i++)
        truths[i] = truth_of(relations & 1U << i, relations & ~(1U << i));
    return field_of(truths[__builtin_ctz(WHEN_LESS)], truths[__builtin_ctz(WHEN_GREATER)],
                    truths[__builtin_ctz(WHEN_EQUAL)], truths[__builtin_ctz(WHEN_UNORDERED)]);
}

// Whether a's low byte is among the bytes of b, or within its ranges.
static struct word found_byte(const struct operation_inputs *in, bool in_ranges)
{
    struct word byte = byte_of(in->a, 0);
    struct word found = word_known(0);
    for (unsigned i = 0; i < in->bits / 8; i += 1 + in_ranges) {
        struct word outside =
            word_or(word_is_below(byte, byte_of(in->b, i)), word_is_below(byte_of(in->b, i + in_ranges), byte));
        found = word_or(found, in_ranges ? word_not(outside, 1) : word_is_equal(byte, byte_of(in->b, i)));
    }
    return word_shifted_left(found, 8UL * CR_GREATER);
}

// ---- Registers that are x and x - 1, or x and -x.
//
// POWER8 counts trailing zeros as the ones in (x - 1) & ~x, or from x & -x, and tests x != 0 as x - (x - 1) with a
// carry. These are defined once x has a defined one, although both inputs have undefined bits above it. Two registers
// count as so related if both their values and their undefined bits are.

static bool are_related(const struct operation_inputs *in, unsigned x, bool negated)
{
    struct word source = x ? in->b : in->a;
    struct word other = x ? in->a : in->b;
    if (!source.value || !source.undefined || !other.undefined || in->plan->inputs[0].kind != OPERAND_GPR)
        return false;
    uint64_t value = value_of(in->thread, in->plan->inputs[x]);
    struct word derived = negated ? word_subtract(word_known(0), source) : word_subtract(source, word_known(1));
    return derived.undefined == other.undefined &&
           value_of(in->thread, in->plan->inputs[!x]) == (negated ? -value : value - 1);
}

// Whether each bit has only zeros below it.
static struct word up_to_lowest_one(struct word x)
{
    return word_of(~(smear_up(word_highest(x)) << 1), (smear_up(x.undefined) & ~smear_up(x.value)) << 1);
}

static struct word anded(const struct operation_inputs *in)
{
    for (unsigned x = 0; x < 2; x++) {
        struct word source = x ? in->b : in->a;
        if (are_related(in, x, true))
            return word_and(source, up_to_lowest_one(source));
        if (are_related(in, x, false))
            return word_and(source, word_not(up_to_lowest_one(source), 64));
    }
    return word_and(in->a, in->b);
}

static struct word anded_with_complement(const struct operation_inputs *in)
{
    if (are_related(in, 0, false))
        return word_and(in->a, up_to_lowest_one(in->a));
    return word_and(are_related(in, 1, false) ? up_to_lowest_one(in->b) : in->a, word_not(in->b, 64));
}

static struct word exclusive_or(const struct operation_inputs *in)
{
    for (unsigned x = 0; x < 2; x++)
        if (are_related(in, x, false))
            return up_to_lowest_one(x ? in->b : in->a);
    return word_xor(in->a, in->b);
}

// ---- Arithmetic.

static struct word carry_of(struct word a, struct word b, struct word carry, unsigned bits)
{
    a = word_masked(a, ones(bits));
    b = word_masked(b, ones(bits));
    return truth_of(((quadword)word_highest(a) + word_highest(b) + word_highest(carry)) >> bits,
                    !(((quadword)a.value + b.value + carry.value) >> bits));
}

static void add(const struct operation_inputs *in, bool subtracts, struct outcome *outcome)
{
    struct word a = subtracts ? word_not(in->a, 64) : in->a;
    bool takes_carry = in->plan->flags_read;
    struct word carry = takes_carry ? flag_truth(in->thread, FLAG_CARRY) : word_known(subtracts);
    outcome->result = word_add(a, in->b, carry);
    if (in->plan->same_inputs && !subtracts)
        outcome->result = word_or(word_shifted_left(a, 1), carry);
    else if (subtracts && takes_carry && are_related(in, 1, false))
        outcome->result = carry;
    else if (subtracts && !takes_carry)
        outcome->equal = word_is_equal(in->a, in->b);
    if (in->plan->flags_written)
        outcome->flags = word_or(word_masked(outcome->flags, FLAG_OVERFLOWS),
                                 word_or(filled_by(carry_of(a, in->b, carry, 64), FLAG_CARRY),
                                         filled_by(carry_of(a, in->b, carry, 32), FLAG_CARRY_32)));
}

static struct word multiplied(const struct operation_inputs *in)
{
    struct word a = word_sign_extended(in->a, in->bits);
    struct word b = word_sign_extended(in->b, in->bits);
    return word_add(word_of(a.value * b.value, undefined_in_product(a, b)), in->c, word_known(0));
}

// ---- Shifts and rotations.

static void shift(const struct operation_inputs *in, enum operation operation, struct outcome *outcome)
{
    struct word a = word_masked(in->a, ones(in->bits));
    struct word count = word_masked(in->b, 2 * in->bits - 1);
    if (count.value >= in->bits)
        count = word_known(in->bits);
    if (count.undefined) {
        outcome->result = word_masked(unknown, operation == OP_SHIFT_RIGHT_SIGNED ? UINT64_MAX : ones(in->bits));
    } else if (operation == OP_SHIFT_LEFT) {
        outcome->result = word_masked(word_shifted_left(a, count.value), ones(in->bits));
    } else if (operation == OP_SHIFT_RIGHT) {
        outcome->result = word_shifted_right(a, count.value);
    } else {
        unsigned places = min_u64(count.value, in->bits - 1);
        struct word loses_ones = word_not(word_is_zero(word_masked(a, ones(count.value))), 1);
        outcome->result = word_sign_extended(word_shifted_right(a, places), in->bits - places);
        outcome->flags = filled_by(word_and(word_bit(a, in->bits - 1), loses_ones), FLAG_CARRIES);
    }
}

static struct word rotated(const struct operation_inputs *in)
{
    struct word count = word_masked(in->b, in->bits - 1);
    struct word a = word_masked(in->a, ones(in->bits));
    a = word_or(a, word_shifted_left(a, in->bits));
    a = count.undefined ? unknown : word_or(word_shifted_left(a, count.value), word_shifted_right(a, 64 - count.value));
    return word_or(word_masked(a, in->c.value), word_masked(in->last, ~in->c.value));
}

// ---- Counts.

static struct word in_lane(enum operation operation, struct word a, struct word b)
{
    if (operation == OP_EQUAL_BYTES)
        return word_sign_extended(word_is_equal(a, b), 1);
    if (operation == OP_COUNT_ONES)
        return word_count_ones(a);
    a = word_masked(a, UINT64_MAX / UINT8_MAX);
    return word_of(count_ones(a.value) % 2, a.undefined != 0);
}

static struct word by_lanes(const struct operation_inputs *in, enum operation operation, unsigned bits)
{
    struct word result = word_known(0);
    for (unsigned place = 0; place < 64; place += bits) {
        uint64_t mask = ones(bits);
        struct word lane = in_lane(operation, word_masked(word_shifted_right(in->a, place), mask),
                                   word_masked(word_shifted_right(in->b, place), mask));
        result = word_or(result, word_shifted_left(word_masked(lane, mask), place));
    }
    return result;
}

// ---- The operations.

static struct word selected_float(const struct operation_inputs *in)
{
    unsigned relations = possible_relations(COMPARE_FLOATS, in->c, word_known(0), 64);
    return word_select(truth_of(relations & (WHEN_GREATER | WHEN_EQUAL), relations & (WHEN_LESS | WHEN_UNORDERED)),
                       in->b, in->a);
}

// `otherwise` is the result of an operation with no rule of its own.
static struct word result_of(const struct operation_inputs *in, enum operation operation, struct word otherwise)
{
    const struct thread *thread = in->thread;
    struct word a = in->a;
    struct word b = in->b;
    switch (operation) {
    case OP_COPY:
        return a;
    case OP_COPY_SIGNED:
        return word_sign_extended(a, in->bits);
    case OP_FROM_XER:
        return word_of(thread->registers.xer, flags_undefined(thread));
    case OP_XER_TO_CR:
        return field_of(flag_truth(thread, FLAG_OVERFLOW), flag_truth(thread, FLAG_OVERFLOW_32),
                        flag_truth(thread, FLAG_CARRY), flag_truth(thread, FLAG_CARRY_32));
    case OP_AND:
        return anded(in);
    case OP_AND_COMPLEMENT:
        return anded_with_complement(in);
    case OP_NAND:
        return word_not(anded(in), 64);
    case OP_OR:
        return word_or(a, b);
    case OP_OR_COMPLEMENT:
        return word_or(a, word_not(b, 64));
    case OP_NOR:
        return word_not(word_or(a, b), 64);
    case OP_XOR:
        return exclusive_or(in);
    case OP_EQUIVALENT:
        return word_not(exclusive_or(in), 64);
    case OP_MULTIPLY:
        return multiplied(in);
    case OP_EXTEND_AND_SHIFT:
        return word_shifted_left(word_sign_extended(a, in->bits), b.value);
    case OP_ROTATE:
        return rotated(in);
    case OP_LEADING_ZEROS:
        return word_leading_zeros(a, in->bits);
    case OP_TRAILING_ZEROS:
        return word_trailing_zeros(a, in->bits);
    case OP_COUNT_ONES:
    case OP_PARITY:
        return by_lanes(in, operation, in->bits);
    case OP_EQUAL_BYTES:
        return by_lanes(in, operation, 8);
    case OP_PICK_BITS:
        return word_of(0, undefined_in_picks(a, b.undefined, 64));
    case OP_DEPOSIT_BITS:
    case OP_EXTRACT_BITS:
        return word_of(0, undefined_after_moving(a.undefined, b, operation == OP_DEPOSIT_BITS));
    case OP_SET_BY_FIELD:
        return word_select(byte_of(a, CR_LESS), word_known(UINT64_MAX), byte_of(a, CR_GREATER));
    case OP_SET_IF:
    case OP_SET_UNLESS:
        return word_xor(a, word_known(operation == OP_SET_UNLESS));
    case OP_FILL_IF:
    case OP_FILL_UNLESS:
        return word_sign_extended(word_xor(a, word_known(operation == OP_FILL_UNLESS)), 1);
    case OP_COMPARE:
    case OP_COMPARE_SIGNED:
        return compared(in, operation == OP_COMPARE_SIGNED);
    case OP_COMPARE_FLOATS:
        return compared_floats(a, b);
    case OP_FIND_BYTE:
    case OP_FIND_RANGE:
        return found_byte(in, operation == OP_FIND_RANGE);
    case OP_SELECT:
        return in->plan->same_inputs ? a : word_select(in->c, b, a);
    case OP_SELECT_FLOAT:
        return selected_float(in);
    default:
        return otherwise;
    }
}

static struct outcome outcome_of(const struct thread *thread, const struct step_plan *plan)
{
    enum operation operation = power_plan_of(plan)->operation;
    struct operation_inputs in = {thread,
                                  plan,
                                  plan->lane_bits,
                                  scalar_input(thread, plan, 0),
                                  scalar_input(thread, plan, 1),
                                  scalar_input(thread, plan, 2),
                                  scalar_input(thread, plan, 3)};
    bool any = in.a.undefined | in.b.undefined | in.c.undefined | (flags_undefined(thread) & plan->flags_read);
    struct word otherwise = any ? unknown : word_known(0);
    struct outcome outcome = {.flags = operation == OP_TO_XER ? in.a : otherwise, .equal = truth_of(true, true)};
    if (operation == OP_ADD || operation == OP_SUBTRACT_FROM)
        add(&in, operation == OP_SUBTRACT_FROM, &outcome);
    else if (operation >= OP_SHIFT_LEFT && operation <= OP_SHIFT_RIGHT_SIGNED)
        shift(&in, operation, &outcome);
    else
        outcome.result = result_of(&in, operation, otherwise);
    return outcome;
}

// The first output is the result. A field after it is that of a record form.
static struct word output_of(const struct thread *thread, const struct step_plan *plan, const struct outcome *outcome,
                             unsigned output)
{
    if (output == 0)
        return is_in_cr(plan->outputs[0]) ? word_masked(outcome->result, FIELD_MASK) : outcome->result;
    struct word biased = word_biased(outcome->result, 64);
    struct word less = word_bit(outcome->result, 63);
    struct word equal = outcome->equal.undefined ? word_is_zero(outcome->result) : outcome->equal;
    struct word greater = word_is_below(word_known(sign_bit(64)), biased);
    if (!less.undefined && !equal.undefined)
        greater = word_not(word_or(less, equal), 1);
    struct word overflows = word_is_zero(word_masked(outcome->flags, plan->flags_written & FLAG_OVERFLOW));
    return field_of(less, greater, equal, word_of(summary_overflow(thread).value, overflows.undefined));
}

static void write_shadow(struct thread *thread, const struct step_plan *plan, const struct outcome *outcome)
{
    origin_id origin = UNLIKELY(definedness_tracks_origins) ? origin_of_inputs(thread, plan) : 0;
    for (unsigned i = 0; i < plan->output_count; i++) {
        uint64_t undefined = plan->outputs[i].size ? output_of(thread, plan, outcome, i).undefined : 0;
        register_write(thread, plan->outputs[i], &undefined, &origin);
    }
    if (plan->flags_written)
        flags_write(thread, plan->flags_written, outcome->flags.undefined & plan->flags_written, origin);
}

void step_integer(struct thread *thread, const struct step_plan *plan)
{
    struct outcome outcome = outcome_of(thread, plan);
    write_shadow(thread, plan, &outcome);
}

// ---- Look-ahead.

bool plan_can_be_simulated(const struct step_plan *plan)
{
    struct operand first = plan->outputs[0];
    return plan->step == step_integer && rule_table[power_plan_of(plan)->operation].traits & SIMULATED &&
           !(plan->flags_written & FLAG_OVERFLOWS) && first.place / 8 < ARCH_LOOKAHEAD_CELLS &&
           first.place / 8 != ARCH_STACK_POINTER;
}

void plan_simulate(struct thread *thread, const struct step_plan *plan)
{
    struct registers *registers = &thread->registers;
    struct outcome outcome = outcome_of(thread, plan);
    write_shadow(thread, plan, &outcome);
    for (unsigned i = 0; i < plan->output_count; i++) {
        struct operand output = plan->outputs[i];
        uint64_t value = output_of(thread, plan, &outcome, i).value;
        if (output.kind == OPERAND_GPR)
            registers->gpr[output.place / 8] = value;
        for (unsigned bit = 0; is_in_cr(output) && bit < output.size; bit++) {
            unsigned place = place_in_cr(output) - bit;
            registers->cr = (registers->cr & ~(1ULL << place)) | (value >> 8 * bit & 1) << place;
        }
    }
    registers->xer = (registers->xer & ~(uint64_t)plan->flags_written) | (outcome.flags.value & plan->flags_written);
}
