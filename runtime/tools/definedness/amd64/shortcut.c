// Picks out the plans that are simple enough for a translator to carry out inline. See enum shortcut.
#include "runtime/tools/definedness/amd64/flag_rules.h"

static bool is_words_or_less(unsigned size)
{
    return size % 8 == 0 || size == 1 || size == 2 || size == 4;
}

static bool has_simple_operands(const struct step_plan *plan)
{
    for (unsigned i = 0; i < plan->input_count; i++)
        if (!is_words_or_less(plan->inputs[i].size) || plan->inputs[i].span != plan->inputs[i].size)
            return false;
    for (unsigned i = 0; i < plan->output_count; i++) {
        struct operand output = plan->outputs[i];
        if (!is_words_or_less(output.span) || (output.kind == OPERAND_GPR && output.place / 8 == ARCH_STACK_POINTER))
            return false;
    }
    return true;
}

// Of a general register by a constant, into 4 or 8 bytes.
static enum shortcut shortcut_of_arithmetic(const struct step_plan *plan)
{
    if (plan->output_count != 1 || plan->outputs[0].kind != OPERAND_GPR || plan->outputs[0].size < 4)
        return SHORTCUT_IF_DEFINED;
    if (plan->rule == rule_sign_extend)
        return SHORTCUT_SIGN_EXTEND;
    if (plan->input_count != 2 || plan->inputs[1].kind != OPERAND_CONSTANT)
        return SHORTCUT_IF_DEFINED;
    if (plan->rule == rule_shift && plan->variant <= SHIFT_RIGHT_SIGNED)
        return SHORTCUT_SHIFT_LEFT + plan->variant;
    bool is_short = plan->outputs[0].size == 4 || (int64_t)plan->constant == (int32_t)plan->constant;
    return plan->rule == rule_bitwise && plan->variant == BITWISE_AND && is_short ? SHORTCUT_MASK : SHORTCUT_IF_DEFINED;
}

enum shortcut arch_shortcut_of(const struct step_plan *plan)
{
    bool changes_some_flags = plan->flags_written && plan->flags_written != FLAG_ALL;
    if (plan->masking.mask.kind || plan->donor.kind || plan->trusts_loads || plan->flags_read || changes_some_flags ||
        !has_simple_operands(plan))
        return SHORTCUT_NONE;
    bool copies = plan->rule == rule_copy && plan->input_count == 1 && plan->output_count == 1 &&
                  plan->inputs[0].kind != OPERAND_CONSTANT;
    // The origins of memory are out of a translator's reach.
    if (copies && (!definedness_tracks_origins || !plan->addresses[0].is_used))
        return SHORTCUT_COPY;
    for (unsigned i = 0; i < plan->output_count; i++)
        if (plan->outputs[i].kind == OPERAND_MEMORY)
            return SHORTCUT_NONE;
    return definedness_tracks_origins && plan->addresses[0].is_used ? SHORTCUT_IF_DEFINED
                                                                    : shortcut_of_arithmetic(plan);
}

bool arch_may_test_bytes(const struct instruction *instruction)
{
    (void)instruction;
    return false;
}
