// Decides whether a jump on undefined bits matters, by simulating the code after it. See branch.h.
#include "runtime/tools/definedness/branch.h"

#include "runtime/tools/definedness/rules.h"

static bool leads_back(struct thread *thread, const struct lookahead *lookahead)
{
    for (unsigned i = 0; i < lookahead->length; i++) {
        if (lookahead->steps[i].plan) {
            plan_simulate(thread, lookahead->steps[i].plan);
            continue;
        }
        struct word rejoins = condition_truth(thread, lookahead->steps[i].rejoins_if);
        if (word_highest(rejoins))
            return rejoins.value;
    }
    return false;
}

// If so, the registers that the look-ahead changes now depend on the undefined condition.
static bool surely_rejoins(struct thread *thread, const struct lookahead *lookahead, origin_id origin)
{
    if (!lookahead->length)
        return false;
    struct register_shadow *shadow = register_shadow_of(thread);
    uint64_t cells[ARCH_LOOKAHEAD_CELLS];
    origin_id origins[ARCH_LOOKAHEAD_CELLS];
    memcpy(cells, shadow->cells, sizeof cells);
    memcpy(origins, shadow->origins, sizeof origins);

    const struct registers real = thread->registers;
    const struct taint_mask taint = thread->taint;
    bool rejoins = leads_back(thread, lookahead);
    const struct registers simulated = thread->registers;
    thread->registers = real;
    thread->taint = taint;
    for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++) {
        uint64_t changed = rejoins ? shadow->cells[gpr] | (simulated.gpr[gpr] ^ real.gpr[gpr]) : 0;
        if (gpr != ARCH_STACK_POINTER && (changed | shadow->cells[gpr] | cells[gpr]))
            gpr_set(thread, gpr, cells[gpr] | changed, cells[gpr] ? origins[gpr] : origin);
    }
    for (unsigned cell = ARCH_GPR_COUNT; cell < ARCH_LOOKAHEAD_CELLS; cell++) {
        shadow->cells[cell] = cells[cell];
        shadow->origins[cell] = origins[cell];
    }
    return rejoins;
}

void step_branch(struct thread *thread, const struct step_plan *plan)
{
    if (!condition_truth(thread, plan->variant).undefined)
        return;
    struct branch *branch = plan->branch;
    if (!branch->lookaheads) {
        host_enter(thread);
        branch->lookaheads = arena_alloc(branch->arena, COUNT_OF(branch->sides) * sizeof *branch->lookaheads);
        for (unsigned side = 0; side < COUNT_OF(branch->sides); side++)
            find_lookahead(branch, side, &branch->lookaheads[side]);
        host_leave(thread);
    }
    unsigned cell = arch_condition_cell(plan->variant);
    origin_id origin = register_shadow_of(thread)->origins[cell];
    if (surely_rejoins(thread, &branch->lookaheads[0], origin) ||
        surely_rejoins(thread, &branch->lookaheads[1], origin))
        return;
    report_condition(thread, origin);
    cells_define(thread, cell, 1);
}
