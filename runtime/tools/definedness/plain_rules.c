// Rules that move, select and combine bits. See rules.h.
#include "runtime/tools/definedness/rules.h"

void rule_any(struct evaluation *evaluation)
{
    for (unsigned i = 0; i < evaluation->plan->output_count; i++)
        for (unsigned word = 0; word < words_in(evaluation->plan->outputs[i].size); word++)
            evaluation->outputs[i][word] = UINT64_MAX;
    if (evaluation->plan->writes_mask)
        evaluation->outputs[0][0] = ones(evaluation->plan->lanes);
    evaluation->flags = FLAG_ALL;
}

void rule_convert(struct evaluation *evaluation)
{
    rule_any(evaluation);
}

void rule_copy(struct evaluation *evaluation)
{
    for (unsigned i = 0; i < words_in(evaluation->plan->inputs[0].span); i++)
        evaluation->outputs[0][i] = evaluation->inputs[0].undefined[i];
}

struct word word_bitwise(enum bitwise operation, struct word a, struct word b)
{
    switch (operation) {
    case BITWISE_AND:
        return word_and(a, b);
    case BITWISE_OR:
        return word_or(a, b);
    case BITWISE_XOR:
        return word_xor(a, b);
    default:
        return word_and(word_not(a, 64), b);
    }
}

void rule_bitwise(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    if (plan->inputs[0].span <= 8) {
        struct word result = word_bitwise(plan->variant, input_word(evaluation, 0), input_word(evaluation, 1));
        evaluation->outputs[0][0] = result.undefined;
        evaluation->flags = arch_flags_of_result(result, plan->lane_bits);
        return;
    }
    const struct input *a = &evaluation->inputs[0];
    const struct input *b = &evaluation->inputs[1];
    bool needs_values = plan->variant != BITWISE_XOR;
    if (needs_values) {
        input_values(evaluation, 0);
        input_values(evaluation, 1);
    }
    for (unsigned i = 0; i < words_in(plan->inputs[0].span); i++) {
        struct word left = {needs_values ? a->values[i] : 0, a->undefined[i]};
        struct word right = {needs_values ? b->values[i] : 0, b->undefined[i]};
        evaluation->outputs[0][i] = word_bitwise(plan->variant, left, right).undefined;
    }
}

void rule_select(struct evaluation *evaluation)
{
    struct word truth = condition_truth(evaluation->thread, evaluation->plan->variant);
    unsigned words = words_in(evaluation->plan->outputs[0].size);
    if (!truth.undefined)
        for (unsigned i = 0; i < words; i++)
            evaluation->outputs[0][i] = evaluation->inputs[truth.value].undefined[i];
    else if (words == 1)
        evaluation->outputs[0][0] = word_select(truth, input_word(evaluation, 1), input_word(evaluation, 0)).undefined;
    else
        rule_any(evaluation);
}

void rule_sign_extend(struct evaluation *evaluation)
{
    evaluation->outputs[0][0] = sign_extend(evaluation->inputs[0].undefined[0], evaluation->plan->inputs[0].size * 8);
}

void rule_sign_fill(struct evaluation *evaluation)
{
    rule_sign_extend(evaluation);
    evaluation->outputs[0][0] = (int64_t)evaluation->outputs[0][0] >> 63;
}

void rule_swap_bytes(struct evaluation *evaluation)
{
    uint64_t swapped = __builtin_bswap64(evaluation->inputs[0].undefined[0]);
    evaluation->outputs[0][0] = swapped >> (64 - evaluation->plan->lane_bits);
}

void rule_exchange(struct evaluation *evaluation)
{
    for (unsigned i = 0; i < words_in(evaluation->plan->inputs[0].size); i++) {
        evaluation->outputs[0][i] = evaluation->inputs[1].undefined[i];
        evaluation->outputs[1][i] = evaluation->inputs[0].undefined[i];
    }
}

uint64_t undefined_after_moving(uint64_t undefined, struct word mask, bool deposits)
{
    uint64_t unsure = smear_up(mask.undefined);
    uint64_t result = 0;
    unsigned packed = 0;
    for (uint64_t places = mask.value & ~unsure; places; places &= places - 1, packed++) {
        unsigned place = __builtin_ctzll(places);
        result |= deposits ? (undefined >> packed & 1) << place : (undefined >> place & 1) << packed;
    }
    uint64_t candidates = word_highest(mask) & unsure;
    return result | (deposits ? candidates : ones(packed + count_ones(candidates)) & ~ones(packed));
}
