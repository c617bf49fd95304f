// The ways to carry out a plan, and what a rule may ask of the step that runs it. Lean context.
#pragma once

#include "runtime/tools/definedness/access.h"

// Picks the shortest step for a plan that has a rule and no step of its own, and fits it to its level.
void plan_finish(struct step_plan *plan);
// The architecture provides this. Host context.
enum shortcut arch_shortcut_of(const struct step_plan *plan);
// Likewise: whether string routines may use the instruction to test bytes, other than by moving a vector to a
// general register.
bool arch_may_test_bytes(const struct instruction *instruction);

// Any plan with a rule.
void step_general(struct thread *thread, const struct step_plan *plan);
// Makes the outputs defined.
void step_define(struct thread *thread, const struct step_plan *plan);
// A jump, call or return to the first input. The outputs become defined.
void step_transfer(struct thread *thread, const struct step_plan *plan);

// Fetches the words of an input's value, with zeros for its undefined bits. Rules that can do without save the time.
const uint64_t *input_values(struct evaluation *evaluation, unsigned input);

// The first word of an input.
static inline struct word input_word(struct evaluation *evaluation, unsigned input)
{
    struct operand operand = evaluation->plan->inputs[input];
    uint64_t undefined = evaluation->inputs[input].undefined[0];
    if (operand.kind == OPERAND_CONSTANT)
        return word_known(evaluation->plan->constant & ones(operand.size * 8));
    if (operand.kind != OPERAND_GPR)
        return (struct word){input_values(evaluation, input)[0], undefined};
    uint64_t value = evaluation->thread->registers.gpr[operand.place / 8] >> operand.place % 8 * 8;
    return word_of(value & ones(operand.size * 8), undefined);
}

static inline void fetch_values(struct evaluation *evaluation)
{
    for (unsigned i = 0; i < evaluation->plan->input_count; i++)
        input_values(evaluation, i);
}

// Only after input_values().
static inline struct word lane_of(const struct input *input, unsigned lane, unsigned bits)
{
    return (struct word){lane_get(input->values, lane, bits), lane_get(input->undefined, lane, bits)};
}
