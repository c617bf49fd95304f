// Conditional jumps. Compilers freely turn `a && b` into a jump on b and then one on a, even if b is garbage whenever
// a is false. So a jump on undefined bits is not reported if a second jump, on defined ones, undoes its choice.
#pragma once

#include "runtime/tools/definedness/plan.h"

enum { MAX_DETOUR_LENGTH = 12 };

// The code after one side of a jump, while it changes only general registers and the flags, and each of its own
// jumps has a way back to the other side.
struct detour {
    unsigned length;
    struct {
        const struct step_plan *plan; // NULL for a jump
        uint8_t rejoins_if;           // a condition
    } steps[MAX_DETOUR_LENGTH];
};

struct branch {
    struct arena *arena;    // the plan's
    uint64_t sides[2];      // where it goes if the condition fails, and if it holds
    struct detour *detours; // one a side, once they have been needed
};

// Lean context. A jump on the condition in `variant`.
void step_branch(struct thread *thread, const struct step_plan *plan);

// ---- The architecture provides the rest.

// Whether a detour may hold this instruction.
bool plan_can_be_foreseen(const struct step_plan *plan);
// Lean context. Gives such an instruction its effect on thread->registers as well as on their shadow.
void plan_foresee(struct thread *thread, const struct step_plan *plan);

// Host context.
void arch_find_detour(const struct branch *branch, unsigned side, struct detour *detour);
