// The rules of the vector instructions that have no match among the shared ones. Lean context.
#include "runtime/tools/definedness/ppc64le/power_rules.h"

// In live_registers.S. The more significant doubleword comes first.
void store_vsr(unsigned number, uint64_t to[2]);

// No rule looks at the value of a pair or an accumulator.
void arch_register_values(struct operand operand, uint64_t values[VALUE_WORDS])
{
    unsigned cell = operand.place / 8;
    uint64_t doublewords[2];
    store_vsr(vsr_of_cell(cell), doublewords);
    values[0] = doublewords[cell == cell_of_vsr(vsr_of_cell(cell))];
    values[1] = doublewords[0];
}

void rule_split(struct evaluation *evaluation)
{
    for (unsigned i = 0; i < 2; i++)
        evaluation->outputs[i][0] = evaluation->inputs[0].undefined[i];
}

// As rule_any, where a pair of registers counts only by their first doublewords.
void rule_scalar_pairs(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t any = 0;
    for (unsigned i = 0; i < plan->input_count; i++) {
        unsigned is_pair = plan->inputs[i].size > VSR_SIZE;
        for (unsigned word = is_pair; word < words_in(plan->inputs[i].size); word += 1 + is_pair)
            any |= evaluation->inputs[i].undefined[word];
    }
    if (any)
        rule_any(evaluation);
    if (plan->outputs[0].size > VSR_SIZE)
        evaluation->outputs[0][0] = evaluation->outputs[0][2] = 0;
}

// A load leaves the other lanes unspecified.
void rule_copy_element(struct evaluation *evaluation)
{
    struct operand source = evaluation->plan->inputs[0];
    quadword undefined = quadword_of(evaluation->inputs[0].undefined, source.size);
    unsigned place = evaluation->addresses[0] % VSR_SIZE * 8;
    quadword_put(evaluation->outputs[0], source.kind == OPERAND_MEMORY ? undefined << place : undefined >> place);
}

static unsigned checked_length(struct thread *thread, const struct step_plan *plan)
{
    struct operand length = plan->inputs[1];
    length.place += 7;
    length.size = length.span = 1;
    if (plan_checks(plan) && register_word(thread, length)) {
        report_condition(thread, register_shadow_of(thread)->origins[length.place / 8]);
        register_define(thread, plan->inputs[1]);
    }
    return min_u64(thread->registers.gpr[length.place / 8] >> 56, VSR_SIZE);
}

static void put_in_order(const struct step_plan *plan, struct input *data)
{
    if (power_plan_of(plan)->operation != OP_COPY_BY_LENGTH_LEFT)
        return;
    origin_id first = data->origins[0];
    quadword_put(data->undefined, reversed_bytes(quadword_of(data->undefined, VSR_SIZE)));
    data->origins[0] = data->origins[1];
    data->origins[1] = first;
}

void step_by_length(struct thread *thread, const struct step_plan *plan)
{
    unsigned length = checked_length(thread, plan);
    uint64_t address = arch_address(&thread->registers, &plan->addresses[0]);
    struct input data = {0};
    if (length)
        check_addresses(thread, plan);
    if (plan->inputs[0].kind == OPERAND_MEMORY) {
        if (length && plan_checks(plan) && !plan->trusts_loads)
            checked_load(thread, address, length, data.undefined, data.origins);
        put_in_order(plan, &data);
        if (plan->level >= CHECK_VDSO)
            register_write(thread, plan->outputs[0], data.undefined, data.origins);
    } else if (plan_checks(plan)) {
        register_read(thread, plan->inputs[0], data.undefined, data.origins);
        put_in_order(plan, &data);
        checked_store(thread, address, length, data.undefined, data.origins, true);
    } else if (length) {
        checked_define(thread, plan, address, length);
    }
}

void rule_half_lanes(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    uint64_t low_halves = UINT64_MAX / ones(plan->lane_bits) * ones(plan->lane_bits / 2);
    for (unsigned i = 0; i < plan->input_count; i++)
        for (unsigned word = 0; word < words_in(plan->inputs[i].size); word++)
            evaluation->inputs[i].undefined[word] &=
                power_plan_of(plan)->operation == OP_LOW_HALVES ? low_halves : ~low_halves;
    rule_lanes_any(evaluation);
}

// The undefined bits of a field that says whether all the truths hold, and whether none does.
static uint64_t all_or_none(struct word truths, unsigned count)
{
    return field_of(word_is_zero(word_not(truths, count)), word_known(0), word_is_zero(truths), word_known(0))
        .undefined;
}

// As rule_compare, and a record form's field is the second output.
void rule_compare_lanes(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    unsigned bits = plan->lane_bits;
    struct word truths = word_known(0);
    fetch_values(evaluation);
    for (unsigned lane = 0; lane < plan->lanes; lane++) {
        struct word a = lane_of(&evaluation->inputs[0], lane, bits);
        struct word b = lane_of(&evaluation->inputs[1], lane, bits);
        unsigned relations = possible_relations(plan->variant & ~OR_EITHER_ZERO, a, b, bits);
        struct word truth = truth_of(relations & plan->variant, relations & ~plan->variant);
        if (plan->variant & OR_EITHER_ZERO)
            truth = word_or(plan->same_inputs ? word_known(0) : truth, word_or(word_is_zero(a), word_is_zero(b)));
        lane_put(evaluation->outputs[0], lane, bits, -truth.undefined);
        truths = word_or(truths, word_shifted_left(truth, lane));
    }
    if (plan->output_count > 1)
        evaluation->outputs[1][0] = all_or_none(truths, plan->lanes);
}

// An index whose top three bits are not those in the prefix gives zero.
void rule_permute_extended(struct evaluation *evaluation)
{
    rule_permute(evaluation);
    for (unsigned lane = 0; lane < VSR_SIZE; lane++) {
        struct word section = word_shifted_right(lane_of(&evaluation->inputs[0], lane, 8), 5);
        struct word matches = word_is_equal(section, word_known(evaluation->plan->constant % 8));
        if (!matches.value)
            ((uint8_t *)evaluation->outputs[0])[lane] = -matches.undefined;
    }
}

uint64_t undefined_in_picks(struct word indexes, quadword undefined, unsigned bits)
{
    uint64_t picked = 0;
    for (unsigned i = 0; i < 8; i++) {
        uint64_t index = lane_get(&indexes.value, i, 8);
        if (index < bits && (lane_get(&indexes.undefined, i, 8) || undefined >> (bits - 1 - index) & 1))
            picked |= 1U << i;
    }
    return picked;
}

void rule_pick_bits(struct evaluation *evaluation)
{
    const uint64_t *source = evaluation->inputs[0].undefined;
    input_values(evaluation, 1);
    for (unsigned i = 0; i < 2; i++) {
        struct word indexes = lane_of(&evaluation->inputs[1], i, 64);
        if (evaluation->plan->lane_bits == 64)
            evaluation->outputs[0][i] = undefined_in_picks(indexes, source[i], 64);
        else
            evaluation->outputs[0][1] |= undefined_in_picks(indexes, quadword_of(source, VSR_SIZE), 128) << 8 * i;
    }
}

// These look at the lowest bit of each byte.
void rule_low_bits(struct evaluation *evaluation)
{
    enum operation operation = power_plan_of(evaluation->plan)->operation;
    struct word bits = word_known(0);
    input_values(evaluation, 0);
    for (unsigned i = 0; i < VSR_SIZE; i++)
        bits = word_or(bits, word_shifted_left(lane_of(&evaluation->inputs[0], 8 * i, 1), i));
    evaluation->outputs[0][0] = operation == OP_LEADING_EVEN_BYTES    ? word_leading_zeros(bits, VSR_SIZE).undefined
                                : operation == OP_TRAILING_EVEN_BYTES ? word_trailing_zeros(bits, VSR_SIZE).undefined
                                                                      : all_or_none(bits, VSR_SIZE);
}

// The count, in bytes, goes to the top byte.
void rule_count_signs(struct evaluation *evaluation)
{
    rule_signs_to_mask(evaluation);
    evaluation->outputs[0][0] = evaluation->outputs[0][0] ? 0x1fULL << 56 : 0;
}

void rule_alignment_indexes(struct evaluation *evaluation)
{
    if ((evaluation->inputs[0].undefined[0] | evaluation->inputs[1].undefined[0]) % VSR_SIZE)
        evaluation->outputs[0][0] = evaluation->outputs[0][1] = UINT64_MAX / UINT8_MAX * 0x1f;
}

// Each lane of the accumulator comes from one of a and one of b. `constant` is the prefix, whose masks zero the rest.
void rule_outer_product(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    const struct input *inputs = evaluation->inputs;
    unsigned bits = plan->lane_bits;
    unsigned columns = plan->lanes;
    unsigned masks = plan->constant ? plan->constant : UINT8_MAX;
    for (unsigned lane = 0; lane < 4 * columns; lane++) {
        unsigned row = lane / columns;
        unsigned column = lane % columns;
        uint64_t any = lane_get(inputs[0].undefined, row, bits) | lane_get(inputs[1].undefined, column, bits) |
                       (plan->input_count > 2 ? lane_get(inputs[2].undefined, lane, bits) : 0);
        if (any && masks >> (4 + row) & masks >> (4 - columns + column) & 1)
            lane_put(evaluation->outputs[0], lane, bits, UINT64_MAX);
    }
}
