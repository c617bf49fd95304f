// Decides whether a jump on undefined bits matters, by working out where its detours lead. See branch.h.
#include "runtime/tools/definedness/branch.h"

#include "runtime/tools/definedness/rules.h"

static bool leads_back(struct thread *ghost, const struct detour *detour)
{
    for (unsigned i = 0; i < detour->length; i++) {
        if (detour->steps[i].plan) {
            plan_foresee(ghost, detour->steps[i].plan);
            continue;
        }
        struct word rejoins = condition_truth(ghost, detour->steps[i].rejoins_if);
        if (word_highest(rejoins))
            return rejoins.value;
    }
    return false;
}

// If so, the registers that the detour changes now depend on the undefined condition.
static bool surely_rejoins(struct thread *thread, const struct detour *detour, origin_id origin)
{
    if (!detour->length)
        return false;
    struct register_shadow *shadow = thread->register_shadow;
    uint64_t cells[ARCH_DETOUR_CELLS];
    origin_id origins[ARCH_DETOUR_CELLS];
    memcpy(cells, shadow->cells, sizeof cells);
    memcpy(origins, shadow->origins, sizeof origins);

    struct thread ghost = *thread;
    bool rejoins = leads_back(&ghost, detour);
    for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++) {
        uint64_t changed = rejoins ? shadow->cells[gpr] | (ghost.registers.gpr[gpr] ^ thread->registers.gpr[gpr]) : 0;
        if (gpr != ARCH_STACK_POINTER && (changed | shadow->cells[gpr] | cells[gpr]))
            gpr_set(thread, gpr, cells[gpr] | changed, cells[gpr] ? origins[gpr] : origin);
    }
    for (unsigned cell = ARCH_GPR_COUNT; cell < ARCH_DETOUR_CELLS; cell++) {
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
    if (!branch->detours) {
        host_enter(thread);
        branch->detours = arena_alloc(branch->arena, COUNT_OF(branch->sides) * sizeof *branch->detours);
        for (unsigned side = 0; side < COUNT_OF(branch->sides); side++)
            arch_find_detour(branch, side, &branch->detours[side]);
        host_leave(thread);
    }
    unsigned cell = arch_condition_cell(plan->variant);
    origin_id origin = thread->register_shadow->origins[cell];
    if (surely_rejoins(thread, &branch->detours[0], origin) || surely_rejoins(thread, &branch->detours[1], origin))
        return;
    report_condition(thread, origin);
    cells_define(thread, cell, 1);
}
