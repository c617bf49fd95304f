// The tests at a loop's entry. A form is summed in ADDRESS, and SPARE keeps the distance that a walk goes.
#include "runtime/arch/ppc64le/emitter.h"
#include "runtime/tools/bounds/walk.h"

void arch_prepare_walk_tests(struct emitter *emitter)
{
    emitter_hold_for_probes(emitter);
}

const uint64_t *arch_saved_register(const struct emitter *emitter, unsigned reg)
{
    const struct registers *registers = &emitter->thread->registers;
    if (reg == COUNT_REGISTER)
        return &registers->ctr;
    const uint64_t *spilled = emitter_spilled(emitter, (int)reg);
    return spilled ? spilled : &registers->gpr[reg];
}

static void emit_register(struct emitter *emitter, int to, unsigned reg)
{
    if (reg == COUNT_REGISTER)
        emit_mfspr(emitter->code, to, SPR_CTR);
    else if (reg == THREAD || emitter_spilled(emitter, (int)reg))
        emit_ld(emitter->code, to, variable(emitter, arch_saved_register(emitter, reg)));
    else
        emit_mr(emitter->code, to, (int)reg);
}

// CONDITIONS serves as one more register, since its value waits in memory.
static void emit_add_constant(struct emitter *emitter, int reg, int64_t number)
{
    if (number == (int16_t)number) {
        if (number)
            emit_addi(emitter->code, reg, reg, number);
        return;
    }
    emit_constant(emitter->code, emitter->scratch[CONDITIONS], number);
    emit_add(emitter->code, reg, reg, emitter->scratch[CONDITIONS]);
}

static void emit_scale(struct emitter *emitter, int reg, int64_t factor)
{
    if (factor == (int16_t)factor) {
        if (factor != 1)
            emit_mulli(emitter->code, reg, reg, (int16_t)factor);
        return;
    }
    emit_constant(emitter->code, emitter->scratch[CONDITIONS], factor);
    emit_mulld(emitter->code, reg, reg, emitter->scratch[CONDITIONS]);
}

static void emit_input(struct emitter *emitter, int to, const struct plan_input *input)
{
    const struct form *address = &input->slot.address;
    if (!input->slot.size) {
        emit_register(emitter, to, input->input);
        return;
    }
    if (address->term_count) {
        emit_register(emitter, to, address->inputs[0]);
        emit_add_constant(emitter, to, (int64_t)address->constant);
    } else {
        emit_constant(emitter->code, to, address->constant);
    }
    emit_load(emitter->code, input->slot.size, to, memory_at(to, 0));
    if (input->slot.size < sizeof(uint64_t))
        emit_extsw(emitter->code, to, to);
}

static void emit_form(struct emitter *emitter, const struct walk_plan *plan, const struct form *form, uint64_t extra)
{
    int sum = emitter->scratch[ADDRESS], term = emitter->scratch[VALUE];
    emit_constant(emitter->code, sum, form->constant + extra);
    for (unsigned i = 0; i < form->term_count; i++) {
        emit_input(emitter, term, plan_input(plan, form->inputs[i]));
        emit_scale(emitter, term, (int64_t)form->factors[i]);
        emit_add(emitter->code, sum, sum, term);
    }
}

static void emit_distance(struct emitter *emitter, const struct walk_plan *plan, const struct walk *walk)
{
    struct round_count count = countdown_round_count(&plan->countdown);
    int sum = emitter->scratch[ADDRESS], distance = emitter->scratch[SPARE];
    emit_form(emitter, plan, &plan->countdown.gap, count.rounding);
    if (plan->countdown.test.is_narrow)
        emit_extsw(emitter->code, sum, sum);
    emit_srdi(emitter->code, distance, sum, count.shift);
    emit_scale(emitter, distance, walk->stride / (int64_t)count.unit);
    if (!walk->touch.is_before_exit)
        emit_add_constant(emitter, distance, -walk->stride);
}

void arch_emit_walk_tests(struct emitter *emitter, const struct walk_plan *plan)
{
    struct area *code = emitter->code;
    struct memory saved_conditions = variable(emitter, &walk_state_of(emitter->thread)->sum);
    int offset = emitter->scratch[ADDRESS], bound = emitter->scratch[VALUE], conditions = emitter->scratch[CONDITIONS];
    uint8_t *failures[2 * MOST_WALKS];
    unsigned failure_count = 0;
    emit_save_conditions(emitter);
    emit_std(code, conditions, saved_conditions);
    for (const struct walk *walk = plan->walks; walk < plan->walks + plan->walk_count; walk++) {
        if (walk == plan->walks || !walks_go_equally_far(walk, walk - 1))
            emit_distance(emitter, plan, walk);
        emit_form(emitter, plan, &walk->touch.address, 0);
        emit_ld(code, bound, variable(emitter, &walk->cached->low));
        emit_subf(code, offset, bound, offset);
        emit_ld(code, bound, variable(emitter, &walk->cached->reach));
        emit_cmpld(code, bound, offset);
        failures[failure_count++] = emit_skip_if(code, IF_LESS);
        emit_add(code, offset, offset, emitter->scratch[SPARE]);
        emit_cmpld(code, bound, offset);
        failures[failure_count++] = emit_skip_if(code, IF_LESS);
    }
    uint8_t *passed = emit_skip_if(code, ALWAYS);
    while (failure_count)
        emit_land(code, failures[--failure_count]);
    arch_emit_call(emitter, (struct service){.function = service_check_walks, .data = plan});
    emit_land(code, passed);
    emit_ld(code, conditions, saved_conditions);
    emit_restore_conditions(emitter);
}
