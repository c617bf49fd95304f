// Rules for vector instructions. See rules.h.
#include "runtime/tools/definedness/rules.h"

enum { GROUP_BITS = 128 };

static unsigned lane_width(struct operand operand, const struct step_plan *plan)
{
    return operand.span * 8U >> __builtin_ctz(plan->lanes);
}

static unsigned output_lane_width(const struct step_plan *plan)
{
    return plan->writes_mask ? 1 : plan->outputs[0].size * 8U >> __builtin_ctz(plan->lanes);
}

// A bit for each lane that is not zero. Lanes may be wider than a word.
static uint64_t lanes_with_bits(const uint64_t *words, unsigned lanes, unsigned bits)
{
    uint64_t found = 0;
    if (bits <= 64)
        for (unsigned lane = 0; lane < lanes; lane++)
            found |= (uint64_t)(lane_get(words, lane, bits) != 0) << lane;
    else
        for (unsigned i = 0; i < lanes * bits / 64; i++)
            found |= (uint64_t)(words[i] != 0) << (i * 64 / bits);
    return found;
}

static void fill_lanes(uint64_t *words, uint64_t lanes, unsigned bits)
{
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = __builtin_ctzll(lanes);
        if (bits <= 64)
            lane_put(words, lane, bits, UINT64_MAX);
        else
            memset(words + lane * bits / 64, 0xff, bits / 8);
    }
}

void rule_lanes_any(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t lanes = 0;
    for (unsigned i = 0; i < plan->input_count; i++) {
        unsigned bits = plan->variant == LANES_OF_MASK ? 1 : lane_width(plan->inputs[i], plan);
        lanes |= lanes_with_bits(evaluation->inputs[i].undefined, plan->lanes, bits);
    }
    fill_lanes(evaluation->outputs[0], lanes, output_lane_width(plan));
}

static uint64_t undefined_in_extreme(struct word a, struct word b, bool is_maximum)
{
    if (word_highest(a) <= b.value)
        return is_maximum ? b.undefined : a.undefined;
    if (word_highest(b) <= a.value)
        return is_maximum ? a.undefined : b.undefined;
    return word_select(truth_of(true, true), a, b).undefined;
}

static uint64_t undefined_after_shift(enum lane_operation operation, struct word a, struct word count, unsigned bits)
{
    bool rotates = operation == LANE_ROTATE_LEFT || operation == LANE_ROTATE_RIGHT;
    if (rotates)
        count = word_masked(count, bits - 1);
    if (count.undefined && count.value < bits)
        return UINT64_MAX;
    switch (operation) {
    case LANE_SHIFT_LEFT:
        return word_shifted_left(a, count.value).undefined;
    case LANE_SHIFT_RIGHT:
        return word_shifted_right(a, count.value).undefined;
    case LANE_SHIFT_RIGHT_SIGNED:
        return sign_extend(a.undefined, bits) >> min_u64(count.value, bits - 1);
    default: {
        uint64_t left = operation == LANE_ROTATE_LEFT ? count.value : bits - count.value;
        return word_shifted_left(a, left).undefined | word_shifted_right(a, bits - left).undefined;
    }
    }
}

static bool product_is_undefined(struct word a, struct word b, uint64_t mask)
{
    return ((a.undefined | b.undefined) & mask) && (word_highest(a) & mask) && (word_highest(b) & mask);
}

static uint64_t undefined_in_lane(enum lane_operation operation, struct word a, struct word b, unsigned bits)
{
    uint64_t low_half = ones(bits / 2);
    switch (operation) {
    case LANE_ADD:
        return word_add(a, b, word_known(0)).undefined;
    case LANE_SUBTRACT:
        return word_subtract(a, b).undefined;
    case LANE_MULTIPLY:
        return undefined_in_product(a, b);
    case LANE_MULTIPLY_HALVES:
        return -(uint64_t)product_is_undefined(a, b, low_half);
    case LANE_DOT_HALVES:
        return -(uint64_t)(product_is_undefined(a, b, low_half) || product_is_undefined(a, b, ~low_half));
    case LANE_SUM_DIFFERENCES:
        return a.undefined | b.undefined ? smear_down(bits / 8 * 255ULL) : 0;
    case LANE_MINIMUM:
    case LANE_MAXIMUM:
        return undefined_in_extreme(a, b, operation == LANE_MAXIMUM);
    case LANE_MINIMUM_SIGNED:
    case LANE_MAXIMUM_SIGNED:
        return undefined_in_extreme(word_biased(a, bits), word_biased(b, bits), operation == LANE_MAXIMUM_SIGNED);
    case LANE_COUNT_ONES:
        return word_count_ones(a).undefined;
    case LANE_LEADING_ZEROS:
        return word_leading_zeros(a, bits).undefined;
    case LANE_TRAILING_ZEROS:
        return word_trailing_zeros(a, bits).undefined;
    default:
        return undefined_after_shift(operation, a, b, bits);
    }
}

void rule_lanes(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    const struct input *last = &evaluation->inputs[plan->input_count - 1];
    unsigned bits = plan->lane_bits;
    bool doubles = plan->same_inputs && plan->variant == LANE_ADD;
    fetch_values(evaluation);
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        struct word a = lane_of(&evaluation->inputs[0], lane, bits);
        struct word b = plan->variant & LANE_ONE_COUNT ? lane_of(last, 0, 64) : lane_of(last, lane, bits);
        if (plan->variant & LANE_COUNT_WRAPS)
            b = word_masked(b, bits - 1);
        if (a.undefined | b.undefined)
            lane_put(evaluation->outputs[0], lane, bits,
                     doubles ? a.undefined << 1 : undefined_in_lane(plan->variant % LANE_ONE_COUNT, a, b, bits));
    }
}

unsigned relation_of_floats(uint64_t a, uint64_t b, unsigned bits)
{
    uint64_t infinity = bits == 64 ? 0x7ffULL << 52 : bits == 32 ? 0xffULL << 23 : 0x1fULL << 10;
    int64_t left = (int64_t)(a & ones(bits - 1));
    int64_t right = (int64_t)(b & ones(bits - 1));
    if (max_u64(left, right) > infinity)
        return WHEN_UNORDERED;
    left = a & sign_bit(bits) ? -left : left;
    right = b & sign_bit(bits) ? -right : right;
    return left < right ? WHEN_LESS : left > right ? WHEN_GREATER : WHEN_EQUAL;
}

unsigned possible_relations(enum comparison comparison, struct word a, struct word b, unsigned bits)
{
    if (comparison & COMPARE_FLOATS)
        return a.undefined | b.undefined ? WHEN_LESS | WHEN_EQUAL | WHEN_GREATER | WHEN_UNORDERED
                                         : relation_of_floats(a.value, b.value, bits);
    if (comparison & COMPARE_AND_WITH_ZERO) {
        a = word_and(a, b);
        b = word_known(0);
    } else if (comparison & COMPARE_SIGNED) {
        a = word_biased(a, bits);
        b = word_biased(b, bits);
    }
    return (a.value < word_highest(b) ? WHEN_LESS : 0) | (word_highest(a) > b.value ? WHEN_GREATER : 0) |
           (word_xor(a, b).value ? 0 : WHEN_EQUAL);
}

void rule_compare(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = plan->lane_bits;
    uint64_t may_hold = 0;
    uint64_t may_fail = 0;
    fetch_values(evaluation);
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        unsigned relations = possible_relations(plan->variant, lane_of(&evaluation->inputs[0], lane, bits),
                                                lane_of(&evaluation->inputs[1], lane, bits), bits);
        may_hold |= (uint64_t)((relations & plan->variant) != 0) << lane;
        may_fail |= (uint64_t)((relations & ~plan->variant) != 0) << lane;
    }
    fill_lanes(evaluation->outputs[0], may_hold & may_fail, output_lane_width(plan));
    if (plan->writes_mask)
        evaluation->outputs[0][1] = ~may_hold;
}

void rule_rearrange(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    const uint64_t *sources[] = {evaluation->inputs[0].undefined, evaluation->inputs[plan->input_count - 1].undefined};
    unsigned bits = plan->lane_bits;
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        unsigned pick = plan->picks[lane];
        if (pick != PICK_ZERO)
            lane_put(evaluation->outputs[0], lane, bits,
                     lane_get(sources[pick / PICK_SECOND], pick % PICK_SECOND, bits));
    }
}

void rule_permute(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = plan->lane_bits;
    unsigned reach = plan->variant & PERMUTE_IN_GROUPS ? min_u64(plan->lanes, GROUP_BITS / bits) : plan->lanes;
    unsigned index_mask = reach * (plan->input_count - 1U) - 1;
    input_values(evaluation, 0);
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        struct word index = lane_of(&evaluation->inputs[0], lane, bits);
        struct word zeroes = plan->variant & PERMUTE_SIGN_ZEROES ? word_bit(index, bits - 1) : word_known(0);
        if (zeroes.value)
            continue;
        if (plan->variant & PERMUTE_FROM_END)
            index = word_not(index, bits);
        index = word_masked(word_shifted_right(index, plan->variant & PERMUTE_FROM_BIT_1 ? 1 : 0), index_mask);
        const uint64_t *table = evaluation->inputs[index.value < reach ? 1 : 2].undefined;
        unsigned source = (lane & ~(reach - 1)) + (index.value & (reach - 1));
        lane_put(evaluation->outputs[0], lane, bits,
                 index.undefined | zeroes.undefined ? UINT64_MAX : lane_get(table, source, bits));
    }
}

void rule_blend(struct evaluation *evaluation)
{
    const struct input *inputs = evaluation->inputs;
    unsigned bits = evaluation->plan->lane_bits;
    fetch_values(evaluation);
    for (unsigned lane = 0; lane < evaluation->plan->lanes; lane++) {
        struct word chosen = word_select(word_bit(lane_of(&inputs[2], lane, bits), bits - 1),
                                         lane_of(&inputs[1], lane, bits), lane_of(&inputs[0], lane, bits));
        lane_put(evaluation->outputs[0], lane, bits, chosen.undefined);
    }
}

void rule_ternary(struct evaluation *evaluation)
{
    fetch_values(evaluation);
    for (unsigned i = 0; i < words_in(evaluation->plan->outputs[0].size); i++) {
        uint64_t may_give[2] = {0, 0};
        for (unsigned row = 0; row < 8; row++) {
            uint64_t possible = UINT64_MAX;
            for (unsigned input = 0; input < 3; input++) {
                struct word word = lane_of(&evaluation->inputs[input], i, 64);
                possible &= row >> (2 - input) & 1 ? word_highest(word) : ~word.value;
            }
            may_give[evaluation->plan->variant >> row & 1] |= possible;
        }
        evaluation->outputs[0][i] = may_give[0] & may_give[1];
    }
}

void rule_widen(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = lane_width(plan->inputs[0], plan);
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        uint64_t undefined = lane_get(evaluation->inputs[0].undefined, lane, bits);
        lane_put(evaluation->outputs[0], lane, output_lane_width(plan),
                 plan->variant ? (uint64_t)sign_extend(undefined, bits) : undefined);
    }
}

static uint64_t undefined_after_narrowing(enum narrowing narrowing, struct word lane, unsigned from, unsigned to)
{
    if (narrowing == NARROW_TRUNCATE || !lane.undefined)
        return lane.undefined;
    if (narrowing == NARROW_COMBINE_HALVES)
        return UINT64_MAX;
    // The range that passes unchanged, in the same order as the lane.
    uint64_t lowest = 0;
    if (narrowing != NARROW_UNSIGNED) {
        lane = word_biased(lane, from);
        lowest = sign_bit(from) - (narrowing == NARROW_SIGNED ? sign_bit(to) : 0);
    }
    uint64_t highest = lowest + ones(to);
    if (lane.value >= highest || word_highest(lane) <= lowest)
        return 0;
    return lane.value >= lowest && word_highest(lane) <= highest ? lane.undefined : UINT64_MAX;
}

void rule_narrow(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned to = output_lane_width(plan);
    unsigned from = lane_width(plan->inputs[0], plan) * plan->input_count;
    unsigned run = plan->input_count == 1 ? plan->lanes : min_u64(plan->lanes, GROUP_BITS / to) / 2;
    fetch_values(evaluation);
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        const struct input *input = &evaluation->inputs[(lane & run) != 0];
        unsigned source = (lane & ~(2 * run - 1)) / 2 + (lane & (run - 1));
        if (from > 64) // two words to combine
            evaluation->outputs[0][lane] = -(uint64_t)(lanes_with_bits(input->undefined + 2UL * source, 1, from) != 0);
        else
            lane_put(evaluation->outputs[0], lane, to,
                     undefined_after_narrowing(plan->variant, lane_of(input, source, from), from, to));
    }
}

// From the first undefined bit of the mask on, nobody knows which lane goes where.
void rule_compress(struct evaluation *evaluation)
{
    unsigned bits = evaluation->plan->lane_bits;
    struct word mask = evaluation->mask;
    unsigned packed = 0;
    for (uint64_t lanes = mask.value & ~smear_up(mask.undefined); lanes; lanes &= lanes - 1)
        lane_put(evaluation->outputs[0], packed++, bits,
                 lane_get(evaluation->inputs[0].undefined, __builtin_ctzll(lanes), bits));
    evaluation->mask = word_of(ones(packed), ones(count_ones(word_highest(mask))) & ~ones(packed));
}

void rule_expand(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t unsure = smear_up(evaluation->mask.undefined);
    unsigned packed = 0;
    for (uint64_t lanes = evaluation->mask.value; lanes; lanes &= lanes - 1) {
        unsigned lane = __builtin_ctzll(lanes);
        uint64_t undefined = lane_get(evaluation->inputs[0].undefined, packed++, plan->lane_bits);
        lane_put(evaluation->outputs[0], lane, plan->lane_bits, unsure >> lane & 1 ? UINT64_MAX : undefined);
    }
}

void rule_signs_to_mask(struct evaluation *evaluation)
{
    unsigned bits = evaluation->plan->lane_bits;
    for (unsigned lane = 0; lane < evaluation->plan->lanes; lane++)
        evaluation->outputs[0][0] |= lane_get(evaluation->inputs[0].undefined, lane * bits + bits - 1, 1) << lane;
}

void rule_dot_product(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned group = GROUP_BITS / plan->lane_bits;
    uint64_t lanes = lanes_with_bits(evaluation->inputs[0].undefined, plan->lanes, plan->lane_bits) |
                     lanes_with_bits(evaluation->inputs[1].undefined, plan->lanes, plan->lane_bits);
    for (unsigned first = 0; first < plan->lanes; first += group)
        if (lanes >> first & plan->variant >> 4 & ones(group))
            fill_lanes(evaluation->outputs[0], (plan->variant & ones(group)) << first, plan->lane_bits);
}
