// The tests at a loop's entry, with one scratch register.
#include "runtime/arch/amd64/emitter.h"
#include "runtime/tools/bounds/walk.h"

void arch_prepare_walk_tests(struct emitter *emitter)
{
    emitter_scratch(emitter, TEMPORARY);
    emitter_free_flags(emitter);
}

const uint64_t *arch_saved_register(const struct emitter *emitter, unsigned reg)
{
    const uint64_t *spilled = emitter_spilled(emitter, (int)reg);
    return spilled ? spilled : &emitter->thread->registers.gpr[reg];
}

static void emit_register(struct emitter *emitter, int scratch, int reg)
{
    const uint64_t *spilled = emitter_spilled(emitter, reg);
    if (spilled)
        emit_load(emitter->code, 8, scratch, variable(spilled));
    else
        emit_move(emitter->code, scratch, reg);
}

static void emit_input(struct emitter *emitter, int scratch, const struct plan_input *input)
{
    const struct form *address = &input->slot.address;
    if (!input->slot.size) {
        emit_register(emitter, scratch, (int)input->input);
        return;
    }
    struct memory slot = memory_at(scratch, address->term_count ? (int64_t)address->constant : 0);
    if (!address->term_count)
        emit_move_constant(emitter->code, scratch, address->constant);
    else if (emitter_spilled(emitter, address->inputs[0]))
        emit_register(emitter, scratch, address->inputs[0]);
    else
        slot.base = (int8_t)address->inputs[0];
    if (input->slot.size == sizeof(uint64_t))
        emit_load(emitter->code, 8, scratch, slot);
    else
        emit_load_signed_32(emitter->code, scratch, slot);
}

// Whether lea can add the term to the scratch register.
static bool is_plain_term(const struct emitter *emitter, unsigned input, uint64_t factor)
{
    return input < ARCH_GPR_COUNT && !emitter_spilled(emitter, (int)input) &&
           (factor == 1 || (input != RSP && (factor == 2 || factor == 4 || factor == 8)));
}

// Leaves the form's value, plus `extra`, in the scratch register.
static void emit_form(struct emitter *emitter, const struct walk_plan *plan, const struct form *form, uint64_t extra)
{
    struct area *code = emitter->code;
    struct memory sum = variable(&walk_state_of(emitter->thread)->sum);
    int scratch = emitter->scratch[TEMPORARY];
    int64_t constant = (int64_t)(form->constant + extra);
    bool has_sum = !fits_32_bits(constant);
    if (has_sum) {
        emit_move_constant(code, scratch, constant);
        constant = 0;
    }
    for (unsigned i = 0; i < form->term_count; i++) {
        if (is_plain_term(emitter, form->inputs[i], form->factors[i]))
            continue;
        if (has_sum)
            emit_store(code, 8, sum, scratch);
        emit_input(emitter, scratch, plan_input(plan, form->inputs[i]));
        if (form->factors[i] != 1)
            emit_multiply(code, scratch, (int32_t)form->factors[i]);
        if (has_sum)
            emit_arithmetic(code, OP_ADD, 8, scratch, sum);
        has_sum = true;
    }
    for (unsigned i = 0; i < form->term_count; i++) {
        int reg = form->inputs[i], so_far = has_sum ? scratch : NO_REGISTER;
        if (!is_plain_term(emitter, reg, form->factors[i]))
            continue;
        emit_lea(code, 8, scratch,
                 form->factors[i] == 1 ? memory_indexed(reg, so_far, 1, constant)
                                       : memory_indexed(so_far, reg, form->factors[i], constant));
        has_sum = true;
        constant = 0;
    }
    if (!has_sum)
        emit_move_constant(code, scratch, constant);
    else if (constant)
        emit_lea(code, 8, scratch, memory_at(scratch, constant));
}

static void emit_rounds(struct emitter *emitter, const struct walk_plan *plan, struct round_count count)
{
    struct area *code = emitter->code;
    int scratch = emitter->scratch[TEMPORARY];
    emit_form(emitter, plan, &plan->countdown.gap, count.rounding);
    if (plan->countdown.test.is_narrow) {
        emit_shift(code, OP_SHL, 8, scratch, 32);
        emit_shift(code, OP_SAR, 8, scratch, 32 + count.shift);
    } else if (count.shift) {
        emit_shift(code, OP_SAR, 8, scratch, count.shift);
    }
}

static void emit_range_test(struct emitter *emitter, const struct walk_plan *plan, const struct walk *walk,
                            const struct clear_range *range, const uint8_t *failed)
{
    struct area *code = emitter->code;
    int scratch = emitter->scratch[TEMPORARY];
    emit_form(emitter, plan, &walk->touch.address, 0);
    emit_arithmetic(code, OP_SUB, 8, scratch, variable(&range->low));
    emit_arithmetic(code, OP_CMP, 8, scratch, variable(&range->reach));
    emit_jump_if(code, IF_ABOVE, failed);
    emit_arithmetic(code, OP_ADD, 8, scratch, variable(&walk_state_of(emitter->thread)->distance));
    emit_arithmetic(code, OP_CMP, 8, scratch, variable(&range->reach));
    emit_jump_if(code, IF_ABOVE, failed);
}

static void emit_distance(struct emitter *emitter, const struct walk_plan *plan, const struct walk *walk)
{
    struct round_count count = countdown_round_count(&plan->countdown);
    int scratch = emitter->scratch[TEMPORARY];
    emit_rounds(emitter, plan, count);
    emit_multiply(emitter->code, scratch, (int32_t)(walk->stride / (int64_t)count.unit));
    if (!walk->touch.is_before_exit)
        emit_lea(emitter->code, 8, scratch, memory_at(scratch, -walk->stride));
    emit_store(emitter->code, 8, variable(&walk_state_of(emitter->thread)->distance), scratch);
}

// The older cached range is tried in cold code, for a helper that is given two arrays by turns.
void arch_emit_walk_tests(struct emitter *emitter, const struct walk_plan *plan)
{
    struct area *hot = emitter->code, *cold = emitter->cold;
    const uint8_t *service = cold->at;
    emitter_call(emitter, cold, (struct service){.function = service_check_walks, .data = plan});
    uint8_t *done = emit_jump(cold, NULL);
    for (const struct walk *walk = plan->walks; walk < plan->walks + plan->walk_count; walk++) {
        if (walk == plan->walks || !walks_go_equally_far(walk, walk - 1))
            emit_distance(emitter, plan, walk);
        emit_range_test(emitter, plan, walk, &walk->cached[0], cold->at);
        emitter->code = cold;
        emit_range_test(emitter, plan, walk, &walk->cached[1], service);
        emit_jump(cold, hot->at);
        emitter->code = hot;
    }
    arch_patch_jump(done, hot->at);
}
