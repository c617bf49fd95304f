// Rules for integer instructions and the flags. See flag_rules.h.
#include "runtime/tools/definedness/amd64/flag_rules.h"

static uint64_t flag_if(uint64_t undefined, uint64_t flag)
{
    return undefined ? flag : 0;
}

static void set_result(struct evaluation *evaluation, struct word result)
{
    evaluation->outputs[0][0] = result.undefined;
    evaluation->flags |= arch_flags_of_result(result, evaluation->plan->lane_bits);
}

static struct word unless_settled(const struct thread *thread, uint64_t settled, struct word truth, bool actual)
{
    return flags_undefined(thread) & settled ? word_known(actual) : truth;
}

static struct word plain_condition_truth(const struct thread *thread, enum condition condition)
{
    static const uint16_t single_flags[] = {
        [IF_OVERFLOW] = FLAG_OVERFLOW, [IF_BELOW] = FLAG_CARRY,   [IF_EQUAL] = FLAG_ZERO,
        [IF_SIGN] = FLAG_SIGN,         [IF_PARITY] = FLAG_PARITY, [IF_LESS_OR_EQUAL] = 0,
    };
    if (single_flags[condition])
        return flag_truth(thread, single_flags[condition]);
    uint64_t flags = thread->registers.flags;
    struct word zero = flag_truth(thread, FLAG_ZERO);
    if (condition == IF_BELOW_OR_EQUAL)
        return unless_settled(thread, SETTLED_BELOW_OR_EQUAL, word_or(zero, flag_truth(thread, FLAG_CARRY)),
                              flags & (FLAG_ZERO | FLAG_CARRY));
    bool is_less = !(flags & FLAG_SIGN) != !(flags & FLAG_OVERFLOW);
    struct word signs_differ = word_xor(flag_truth(thread, FLAG_SIGN), flag_truth(thread, FLAG_OVERFLOW));
    struct word less = unless_settled(thread, SETTLED_LESS, signs_differ, is_less);
    if (condition == IF_LESS)
        return less;
    return unless_settled(thread, SETTLED_LESS_OR_EQUAL, word_or(zero, less), is_less || (flags & FLAG_ZERO));
}

struct word condition_truth(const struct thread *thread, unsigned condition)
{
    return word_xor(plain_condition_truth(thread, condition & ~1U), word_known(condition & 1));
}

// How many times a sum wraps round at `bits`.
static unsigned carries_of(uint64_t a, uint64_t b, uint64_t carry, unsigned bits)
{
    return (unsigned)(((unsigned __int128)a + b + carry) >> bits);
}

// Whether the sum of two biased numbers is below the signed range (0), within it (1) or above it (2).
static unsigned signed_range_of(uint64_t a, uint64_t b, uint64_t carry, unsigned bits)
{
    return (carries_of(a, b, carry, bits - 1) + 1) / 2;
}

static uint64_t flags_of_sum(struct word a, struct word b, struct word carry, unsigned bits)
{
    struct word sum = word_add(a, b, carry);
    struct word biased_a = word_biased(a, bits);
    struct word biased_b = word_biased(b, bits);
    uint64_t most_carry = word_highest(carry);
    bool carry_varies = carries_of(a.value, b.value, carry.value, bits) !=
                        carries_of(word_highest(a), word_highest(b), most_carry, bits);
    bool overflow_varies = signed_range_of(biased_a.value, biased_b.value, carry.value, bits) !=
                           signed_range_of(word_highest(biased_a), word_highest(biased_b), most_carry, bits);
    return arch_flags_of_result(sum, bits) | flag_if(carry_varies, FLAG_CARRY) |
           flag_if(overflow_varies, FLAG_OVERFLOW) | flag_if(sum.undefined & 0x1f, FLAG_HALF_CARRY);
}

uint64_t flags_of_comparison(struct word a, struct word b, unsigned bits)
{
    uint64_t flags = flags_of_sum(a, word_not(b, bits), word_known(1), bits) & ~(uint64_t)FLAG_ZERO;
    struct word signed_a = word_biased(a, bits);
    struct word signed_b = word_biased(b, bits);
    return flags | flag_if(word_is_equal(a, b).undefined, FLAG_ZERO) |
           flag_if(!word_is_below(b, a).undefined, SETTLED_BELOW_OR_EQUAL) |
           flag_if(!word_is_below(signed_a, signed_b).undefined, SETTLED_LESS) |
           flag_if(!word_is_below(signed_b, signed_a).undefined, SETTLED_LESS_OR_EQUAL);
}

void rule_add(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = plan->lane_bits;
    struct word a = input_word(evaluation, 0);
    struct word b = input_word(evaluation, 1);
    if (plan->variant == ADD_SUBTRACTS) {
        evaluation->outputs[0][0] = word_subtract(a, b).undefined;
        evaluation->flags = flags_of_comparison(a, b, bits);
        return;
    }
    struct word carry = word_known(0);
    if (plan->variant & ADD_WITH_CARRY)
        carry = flag_truth(evaluation->thread, plan->variant & ADD_THROUGH_OVERFLOW ? FLAG_OVERFLOW : FLAG_CARRY);
    if (plan->variant & ADD_SUBTRACTS) {
        b = word_not(b, bits);
        carry = word_not(carry, 1);
    }
    evaluation->outputs[0][0] = word_add(a, b, carry).undefined;
    evaluation->flags = flags_of_sum(a, b, carry, bits);
    if (plan->same_inputs && !(plan->variant & ADD_SUBTRACTS)) {
        evaluation->flags &= FLAG_CARRY | FLAG_OVERFLOW | FLAG_HALF_CARRY;
        set_result(evaluation, word_or(word_shifted_left(a, 1), carry));
    }
    if (plan->variant & ADD_THROUGH_OVERFLOW)
        evaluation->flags = flag_if(evaluation->flags & FLAG_CARRY, FLAG_OVERFLOW);
}

void rule_scaled_sum(struct evaluation *evaluation)
{
    struct word scaled = word_shifted_left(input_word(evaluation, 2), evaluation->plan->variant);
    struct word sum = word_add(input_word(evaluation, 1), scaled, word_known(0));
    evaluation->outputs[0][0] = word_add(sum, input_word(evaluation, 0), word_known(0)).undefined;
}

void rule_multiply(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = plan->lane_bits;
    struct word a = input_word(evaluation, 0);
    struct word b = input_word(evaluation, 1);
    uint64_t low_half = undefined_in_product(a, b);
    if (plan->variant) {
        a = word_sign_extended(a, bits);
        b = word_sign_extended(b, bits);
    }
    // The halves of a narrow product share a word. A wide one is safe only if it is too small to reach the high half.
    unsigned __int128 highest = (unsigned __int128)word_highest(a) * word_highest(b);
    bool fits = highest >> (bits - plan->variant) == 0;
    uint64_t high_half = fits ? 0 : bits < 64 ? undefined_in_product(a, b) >> bits : UINT64_MAX;
    evaluation->outputs[0][0] = bits < 64 ? (low_half & ones(bits)) | high_half << bits : low_half;
    evaluation->outputs[1][0] = high_half;
    evaluation->flags = fits ? 0 : FLAG_CARRY | FLAG_OVERFLOW;
}

void rule_set(struct evaluation *evaluation)
{
    evaluation->outputs[0][0] = condition_truth(evaluation->thread, evaluation->plan->variant).undefined;
}

void rule_exchange_add(struct evaluation *evaluation)
{
    rule_add(evaluation);
    evaluation->outputs[1][0] = evaluation->outputs[0][0];
    evaluation->outputs[0][0] = evaluation->inputs[0].undefined[0];
}

// A register that is not written keeps all its bits, so a and c may be wider than the comparison.
void rule_compare_exchange(struct evaluation *evaluation)
{
    unsigned bits = evaluation->plan->lane_bits;
    struct word old = input_word(evaluation, 0);
    struct word expected = input_word(evaluation, 2);
    struct word found = word_masked(old, ones(bits));
    struct word sought = word_masked(expected, ones(bits));
    struct word equal = word_is_equal(sought, found);
    evaluation->outputs[0][0] = word_select(equal, expected, found).undefined;
    evaluation->outputs[1][0] = word_select(equal, input_word(evaluation, 1), old).undefined;
    evaluation->flags = flags_of_comparison(sought, found, bits);
}

void rule_compare_exchange_pair(struct evaluation *evaluation)
{
    unsigned bits = evaluation->plan->inputs[0].size * 4;
    const uint64_t *values = input_values(evaluation, 0);
    struct word found[2];
    struct word equal = word_known(1);
    for (unsigned half = 0; half < 2; half++) {
        found[half] = word_of(lane_get(values, half, bits), lane_get(evaluation->inputs[0].undefined, half, bits));
        equal = word_and(equal, word_is_equal(found[half], word_masked(input_word(evaluation, 2 - half), ones(bits))));
    }
    for (unsigned half = 0; half < 2; half++) {
        struct word stored = word_select(equal, input_word(evaluation, 4 - half), found[half]);
        lane_put(evaluation->outputs[0], half, bits, stored.undefined);
        evaluation->outputs[2 - half][0] = word_select(equal, input_word(evaluation, 2 - half), found[half]).undefined;
    }
    evaluation->flags = flag_if(equal.undefined, FLAG_ZERO);
}

void rule_count_down(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    struct word count = input_word(evaluation, 0);
    struct word ends = word_is_equal(count, word_known(plan->variant));
    evaluation->outputs[0][0] = word_subtract(count, word_known(plan->variant)).undefined;
    evaluation->undecided = ends.undefined || (!ends.value && (flags_undefined(evaluation->thread) & plan->flags_read));
}

// The bits of `high` and `low` end to end, moved down by `count`, which is at most `bits`.
static struct word funnel(struct word high, struct word low, unsigned count, unsigned bits)
{
    return word_or(word_shifted_left(high, bits - count), word_shifted_right(low, count));
}

static struct word shift_once_with_carry(struct word word, struct word *carry, bool leftwards, unsigned bits)
{
    struct word incoming = word_shifted_left(*carry, leftwards ? 0 : bits - 1);
    *carry = word_bit(word, leftwards ? bits - 1 : 0);
    word = leftwards ? word_shifted_left(word, 1) : word_shifted_right(word, 1);
    return word_masked(word_or(word, incoming), ones(bits));
}

// `count` is not zero. Sets *carry to the last bit that left.
static struct word shifted(struct evaluation *evaluation, struct word a, unsigned count, struct word *carry)
{
    unsigned bits = evaluation->plan->lane_bits;
    enum shift shift = evaluation->plan->variant;
    bool leftwards = shift == SHIFT_LEFT || shift == SHIFT_LEFT_DOUBLE;
    struct word incoming = word_known(0);
    switch (shift) {
    case ROTATE_LEFT:
    case ROTATE_RIGHT:
        a = funnel(a, a, (shift == ROTATE_LEFT ? bits - count % bits : count) % bits, bits);
        *carry = word_bit(a, shift == ROTATE_LEFT ? 0 : bits - 1);
        return a;
    case ROTATE_LEFT_WITH_CARRY:
    case ROTATE_RIGHT_WITH_CARRY:
        *carry = flag_truth(evaluation->thread, FLAG_CARRY);
        while (count--)
            a = shift_once_with_carry(a, carry, shift == ROTATE_LEFT_WITH_CARRY, bits);
        return a;
    case SHIFT_RIGHT_SIGNED:
        incoming = word_sign_extended(word_bit(a, bits - 1), 1);
        count = min_u64(count, bits);
        break;
    case SHIFT_LEFT_DOUBLE:
    case SHIFT_RIGHT_DOUBLE:
        incoming = input_word(evaluation, 1);
        if (count > bits)
            return *carry = word_of(0, UINT64_MAX);
        break;
    default:
        if (count > bits)
            return *carry = word_known(0);
    }
    *carry = word_bit(a, leftwards ? bits - count : count - 1);
    return leftwards ? funnel(a, incoming, bits - count, bits) : funnel(incoming, a, count, bits);
}

void rule_shift(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = plan->lane_bits;
    struct word a = input_word(evaluation, 0);
    struct word count = word_masked(input_word(evaluation, plan->input_count - 1U), bits == 64 ? 63 : 31);
    if (count.undefined) {
        rule_any(evaluation);
    } else if (!count.value) {
        evaluation->outputs[0][0] = a.undefined;
        evaluation->flags = flags_undefined(evaluation->thread);
    } else {
        struct word carry;
        struct word result = shifted(evaluation, a, count.value, &carry);
        set_result(evaluation, result);
        evaluation->flags |= flag_if(carry.undefined, FLAG_CARRY);
        if (count.value == 1)
            evaluation->flags |= flag_if((a.undefined | result.undefined) & sign_bit(bits), FLAG_OVERFLOW);
    }
}

void rule_count_bits(struct evaluation *evaluation)
{
    unsigned bits = evaluation->plan->lane_bits;
    enum bit_count kind = evaluation->plan->variant;
    struct word a = input_word(evaluation, 0);
    struct word is_zero = word_is_zero(a);
    if (kind == COUNT_TRAILING_ZEROS || kind == COUNT_LEADING_ZEROS) {
        bool trailing = kind == COUNT_TRAILING_ZEROS;
        evaluation->outputs[0][0] = (trailing ? word_trailing_zeros(a, bits) : word_leading_zeros(a, bits)).undefined;
        evaluation->flags =
            flag_if(is_zero.undefined, FLAG_CARRY) | flag_if(word_bit(a, trailing ? 0 : bits - 1).undefined, FLAG_ZERO);
        return;
    }
    evaluation->flags = flag_if(is_zero.undefined, FLAG_ZERO);
    if (kind == COUNT_ONES) {
        evaluation->outputs[0][0] = word_count_ones(a).undefined;
        return;
    }
    struct word position = kind == FIND_LOWEST_ONE ? word_trailing_zeros(a, bits)
                                                   : word_xor(word_leading_zeros(a, bits), word_known(bits - 1));
    evaluation->outputs[0][0] = word_select(is_zero, input_word(evaluation, 1), position).undefined;
}

void rule_test_bit(struct evaluation *evaluation)
{
    uint64_t undefined = evaluation->inputs[0].undefined[0];
    struct word index = word_masked(input_word(evaluation, 1), evaluation->plan->lane_bits - 1U);
    if (index.undefined) {
        rule_any(evaluation);
        return;
    }
    uint64_t bit = 1ULL << index.value;
    evaluation->outputs[0][0] = evaluation->plan->variant == BIT_FORCED ? undefined & ~bit : undefined;
    evaluation->flags = flag_if(undefined & bit, FLAG_CARRY);
}

void rule_bit_field(struct evaluation *evaluation)
{
    enum bit_field kind = evaluation->plan->variant;
    struct word a = input_word(evaluation, 0);
    struct word control = input_word(evaluation, 1);
    unsigned low_byte = control.value & 0xff;
    if (kind == FIELD_DEPOSIT || kind == FIELD_GATHER)
        evaluation->outputs[0][0] = undefined_after_moving(a.undefined, control, kind == FIELD_DEPOSIT);
    else if (control.undefined & (kind == FIELD_EXTRACT ? 0xffff : 0xff))
        rule_any(evaluation);
    else if (kind == FIELD_EXTRACT)
        set_result(evaluation, word_masked(word_shifted_right(a, low_byte), ones(control.value >> 8 & 0xff)));
    else
        set_result(evaluation, word_masked(a, ones(low_byte)));
}

void rule_vector_field(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    bool inserts = plan->variant;
    struct word control = input_word(evaluation, plan->input_count - 1);
    if (inserts && plan->input_count == 2)
        control = lane_of(&evaluation->inputs[1], 1, 64);
    unsigned length = control.value & 63 ? control.value & 63 : 64, place = control.value >> 8 & 63;
    uint64_t a = evaluation->inputs[0].undefined[0], field = ones(length);
    if (control.undefined & 0x3f3f || length + place > 64)
        rule_any(evaluation);
    else if (inserts)
        evaluation->outputs[0][0] = (a & ~(field << place)) | (evaluation->inputs[1].undefined[0] & field) << place;
    else
        evaluation->outputs[0][0] = a >> place & field;
}

void rule_lowest_one(struct evaluation *evaluation)
{
    struct word a = input_word(evaluation, 0);
    // Whether each bit has a one below it.
    struct word passed = word_of(smear_up(a.value) << 1, (smear_up(a.undefined) & ~smear_up(a.value)) << 1);
    struct word not_passed = word_not(passed, 64);
    switch (evaluation->plan->variant) {
    case LOWEST_ONE_CLEAR:
        set_result(evaluation, word_and(a, passed));
        break;
    case LOWEST_ONE_ISOLATE:
        set_result(evaluation, word_and(a, not_passed));
        if (a.value)
            evaluation->flags &= ~(uint64_t)FLAG_ZERO;
        break;
    default:
        set_result(evaluation, not_passed);
    }
    evaluation->flags |= flag_if(word_is_zero(a).undefined, FLAG_CARRY);
}

void rule_flags_to_bits(struct evaluation *evaluation)
{
    evaluation->outputs[0][0] = flags_undefined(evaluation->thread) & FLAG_ALL;
}

void rule_bits_to_flags(struct evaluation *evaluation)
{
    evaluation->flags = evaluation->inputs[0].undefined[0] & FLAG_ALL;
}

void rule_order_floats(struct evaluation *evaluation)
{
    evaluation->flags = FLAG_ZERO | FLAG_PARITY | FLAG_CARRY;
}

void rule_test_vector(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t tested = ones(plan->inputs[0].size * 8);
    if (plan->variant == TEST_SIGN_BITS)
        tested = UINT64_MAX / ones(plan->lane_bits) * sign_bit(plan->lane_bits);
    struct word for_zero = word_known(0);
    struct word for_carry = word_known(0);
    fetch_values(evaluation);
    for (unsigned i = 0; i < words_in(plan->inputs[0].size); i++) {
        struct word a = lane_of(&evaluation->inputs[0], i, 64);
        struct word b = lane_of(&evaluation->inputs[1], i, 64);
        bool unites = plan->variant == TEST_UNION;
        for_zero = word_or(for_zero, unites ? word_or(a, b) : word_and(a, b));
        if (unites || !plan->same_inputs)
            for_carry = word_or(for_carry, unites ? word_not(word_or(a, b), 64) : word_and(word_not(a, 64), b));
    }
    evaluation->flags = (word_is_zero(word_masked(for_zero, tested)).undefined ? FLAG_ZERO : 0) |
                        (word_is_zero(word_masked(for_carry, tested)).undefined ? FLAG_CARRY : 0);
}
