// The rules of pcmpistri and its kin, worked in three-valued logic so that what follows a terminator does not count;
// and of pclmulqdq.
#include "runtime/tools/definedness/amd64/table.h"

enum {
    CONTROL_WORDS = 0x1,
    CONTROL_SIGNED = 0x2,
    CONTROL_AGGREGATION = 0xc,
    CONTROL_NEGATES = 0x10,
    CONTROL_ONLY_VALID = 0x20,
    CONTROL_HIGHEST_OR_LANES = 0x40,
};
enum aggregation { EQUAL_ANY = 0x0, RANGES = 0x4, EQUAL_EACH = 0x8, EQUAL_ORDERED = 0xc };
enum { FIRST_LENGTH_INPUT = 3 };

struct text {
    struct word characters[16];
    struct word valid; // a bit a character
    unsigned count;
};

static struct word valid_by_length(struct evaluation *evaluation, unsigned input, unsigned count)
{
    struct word length = input_word(evaluation, input);
    if (length.undefined)
        return word_of(0, ones(count));
    int64_t signed_length = sign_extend(length.value, evaluation->plan->inputs[input].size * 8);
    return word_known(ones(min_u64(signed_length < 0 ? -(uint64_t)signed_length : (uint64_t)signed_length, count)));
}

static void read_text(struct evaluation *evaluation, unsigned input, struct text *text)
{
    uint64_t control = evaluation->plan->constant;
    unsigned bits = control & CONTROL_WORDS ? 16 : 8;
    const uint64_t *values = input_values(evaluation, input);
    struct word continues = word_known(1);
    text->count = 128 / bits;
    text->valid = word_known(0);
    for (unsigned i = 0; i < text->count; i++) {
        struct word character = {lane_get(values, i, bits), lane_get(evaluation->inputs[input].undefined, i, bits)};
        continues = word_and(continues, word_not(word_is_zero(character), 1));
        text->valid = word_or(text->valid, word_shifted_left(continues, i));
        text->characters[i] = control & CONTROL_SIGNED ? word_biased(character, bits) : character;
    }
    if (evaluation->plan->input_count > FIRST_LENGTH_INPUT)
        text->valid = valid_by_length(evaluation, FIRST_LENGTH_INPUT + input, text->count);
}

// A bit for each valid character of the text that lies between the bounds.
static struct word characters_within(const struct text *text, struct word lowest, struct word highest, bool is_range)
{
    struct word found = word_known(0);
    for (unsigned i = 0; i < text->count; i++) {
        struct word character = text->characters[i];
        struct word outside = word_or(word_is_below(character, lowest), word_is_below(highest, character));
        found =
            word_or(found, word_shifted_left(is_range ? word_not(outside, 1) : word_is_equal(character, lowest), i));
    }
    return word_and(found, text->valid);
}

static struct word aggregate(enum aggregation aggregation, const struct text *pattern, const struct text *text)
{
    unsigned count = text->count;
    struct word result = word_known(aggregation == EQUAL_ORDERED ? ones(count) : 0);
    if (aggregation == EQUAL_EACH)
        result = word_not(word_or(pattern->valid, text->valid), count);
    for (unsigned i = 0; i < count; i += aggregation == RANGES ? 2 : 1) {
        unsigned last = aggregation == RANGES ? i + 1 : i;
        struct word valid = word_sign_extended(word_bit(pattern->valid, last), 1);
        struct word found = characters_within(text, pattern->characters[i], pattern->characters[last], last != i);
        if (aggregation == EQUAL_ORDERED) {
            struct word matches = word_or(word_shifted_right(found, i), word_known(~ones(count - i)));
            result = word_and(result, word_or(matches, word_not(valid, 64)));
        } else {
            result =
                word_or(result, word_masked(word_and(found, valid), aggregation == EQUAL_EACH ? 1U << i : ones(count)));
        }
    }
    return result;
}

static void set_outputs(struct evaluation *evaluation, struct word result, unsigned count)
{
    const struct step_plan *plan = evaluation->plan;
    bool alternative = plan->constant & CONTROL_HIGHEST_OR_LANES;
    uint64_t *output = evaluation->outputs[0];
    if (plan->outputs[0].kind == OPERAND_GPR && !alternative) {
        output[0] = word_trailing_zeros(result, count).undefined;
    } else if (plan->outputs[0].kind == OPERAND_GPR) {
        struct word highest = word_xor(word_leading_zeros(result, count), word_known(count - 1));
        output[0] = word_select(word_is_zero(result), word_known(count), highest).undefined;
    } else if (!alternative) {
        output[0] = result.undefined;
    } else {
        for (unsigned i = 0; i < count; i++)
            lane_put(output, i, 128 / count, -(result.undefined >> i & 1));
    }
}

void rule_string_compare(struct evaluation *evaluation)
{
    uint64_t control = evaluation->plan->constant;
    struct text pattern;
    struct text text;
    read_text(evaluation, 0, &pattern);
    read_text(evaluation, 1, &text);
    struct word result = aggregate(control & CONTROL_AGGREGATION, &pattern, &text);
    if (control & CONTROL_NEGATES)
        result = word_xor(result, control & CONTROL_ONLY_VALID ? text.valid : word_known(ones(text.count)));
    set_outputs(evaluation, result, text.count);
    evaluation->flags = (word_is_zero(result).undefined ? FLAG_CARRY : 0) | (result.undefined & 1 ? FLAG_OVERFLOW : 0) |
                        (word_bit(text.valid, text.count - 1).undefined ? FLAG_ZERO : 0) |
                        (word_bit(pattern.valid, text.count - 1).undefined ? FLAG_SIGN : 0);
}

// The immediate picks one word of each input in every 16 bytes.
void rule_carryless_multiply(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    for (unsigned i = 0; i < words_in(plan->outputs[0].size); i += 2)
        if (evaluation->inputs[0].undefined[i + (plan->variant & 1)] |
            evaluation->inputs[1].undefined[i + (plan->variant >> 4 & 1)])
            evaluation->outputs[0][i] = evaluation->outputs[0][i + 1] = UINT64_MAX;
}
