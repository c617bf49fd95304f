// Conditional jumps on undefined bits that do not matter. Compilers freely turn `a && b` into a jump on b and then one
// on a, even if b is garbage whenever a is false:
//
//         test b; je skip     b is undefined
//         test a; je skip     a is defined, and 0
//
// Both sides of the first jump end up at `skip`, so a report would be false. The step therefore looks ahead: it
// simulates the few instructions after each side, and stays silent if a jump on defined bits rejoins the other side.
#pragma once

#include "runtime/tools/definedness/plan.h"

enum { MAX_LOOKAHEAD_LENGTH = 12 };

// The code after one side of a jump, for as long as it changes only general registers and the flags, and each of its
// own jumps has a way back to the other side.
struct lookahead {
    unsigned length;
    struct {
        const struct step_plan *plan; // NULL for a jump
        uint8_t rejoins_if;           // a condition
    } steps[MAX_LOOKAHEAD_LENGTH];
};

struct branch {
    struct arena *arena;          // the plan's
    uint64_t sides[2];            // where it goes if the condition fails, and if it holds; 0 if that is not known
    struct lookahead *lookaheads; // one a side, once they have been needed
};

// Lean context. A jump on the condition in `variant`.
void step_branch(struct thread *thread, const struct step_plan *plan);

// Host context (find_lookahead.c). The second decodes guest code that may not be readable.
void find_lookahead(const struct branch *branch, unsigned side, struct lookahead *lookahead);
bool decode_guest_code(uint64_t address, struct instruction *instruction);

// ---- The architecture provides the rest.

// Whether a look-ahead may hold this instruction.
bool plan_can_be_simulated(const struct step_plan *plan);
// Lean context. Gives such an instruction its effect on thread->registers as well as on their shadow.
void plan_simulate(struct thread *thread, const struct step_plan *plan);

// Host context. Skips padding and plain jumps, so that two ways to the same code compare equal.
uint64_t arch_final_destination(uint64_t address);

struct conditional_jump {
    uint64_t target;
    uint8_t conditions[2]; // under which it falls through, and is taken
};
// Host context. Returns false unless the instruction is a jump on a condition, and does nothing else.
bool arch_read_conditional_jump(const struct instruction *instruction, struct conditional_jump *jump);
