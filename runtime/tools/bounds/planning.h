// What the files that make a function's plan share while they do. walk_plan.c leads.
#pragma once

#include "runtime/tools/bounds/evaluation.h"
#include "runtime/tools/bounds/walk.h"

enum { LONGEST_STEP = 1 << 24 };

// A sweep while it takes in walks.
struct draft {
    struct form first, stride;
    struct sweep sweep;
    uint32_t loop;         // 0 if there is no such sweep
    uint64_t room;         // that of its walks' origin
    bool stands_for_inner; // loops inside rely on it, and have no sweep of their own
};

// An access that moves in its innermost loop, so that it may be a scan, or have a tail.
struct candidate {
    struct walk *walk;
    struct form address, first; // in its loop's symbols, and in those of the loop around
    int64_t stride;
    bool is_in_every_round; // or else its first address may be none that the program touches
    struct lead *lead;
};

struct loop_draft {
    struct loop_plan *plan;
    struct form remaining;
    uint32_t exit;     // the block that counts it
    bool ends_exactly; // its counter meets its bound, and does not step over it
    VECTOR(struct draft) sweeps;
    VECTOR(struct candidate) candidates;
    bool has_stray_access; // one that is neither a walk nor invariant
};

struct planning {
    struct flow_graph graph;
    struct evaluation evaluation;
    struct function_facts facts;
    const struct module *module;
    uint64_t entry;
    struct loop_draft *loops;
    struct function_plan *plan;
};

// Where an address comes from, as far as its function shows.
struct origin {
    bool is_own;      // the function's frame, or a static variable that it names
    bool is_argument; // surely a pointer that the function was given
    uint64_t room;    // tells apart those of its own variables that it seems to start in; 0 if there is none
};

// An instruction that loads and then stores counts as its store.
static inline bool touch_is_superseded(const struct evaluation *evaluation, const struct touch *touch)
{
    return touch + 1 < evaluation->touches.items + evaluation->touches.count && touch[1].step->pc == touch->step->pc;
}

void planning_add_site(struct planning *planning, uint64_t pc, struct site site);

// ---- sums.c

// NULL if the symbol stands for a register.
const struct slot *sum_slot_of(const struct planning *planning, symbol_id symbol);
// Whether other code could change its value unseen.
bool sum_reads_exposed_slot(const struct planning *planning, const struct form *form);
bool sum_can_express(const struct planning *planning, const struct form *form);
// For a form of which that holds.
struct sum sum_make(const struct planning *planning, const struct form *form);
// With the constants put in that its symbols are known to be at their loop's entry.
struct form sum_at_entry(struct planning *planning, const struct form *form);

// ---- sweep_plan.c

// One access, while it is followed from its innermost loop outwards.
struct nest {
    const struct touch *touch;
    const struct walk *walk; // NULL until the address has been seen to move
    struct origin origin;
    struct draft inner; // the sweep of the loop just passed, which the next may yet take in
};

// For each loop in which the address is affine, and then once more. `own` has the address and its stride there.
void sweeps_follow(struct planning *planning, struct nest *nest, uint32_t loop, struct draft own);
void sweeps_end_nest(struct planning *planning, const struct nest *nest);
// Whether a probe sees each way into the loop.
bool sweeps_are_always_foreseen(const struct planning *planning, uint32_t loop);
// After all accesses, tails and scans. It frees the loop's drafts.
void sweeps_finish_loop(struct planning *planning, uint32_t loop);

// ---- tail_plan.c and scan_plan.c

void tails_find(struct planning *planning, uint32_t loop);
void scans_find(struct planning *planning, uint32_t loop);
