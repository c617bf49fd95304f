// A walk is an address that moves by a constant stride in each round of a counted loop. It must stay in the variable
// that it first touches. The whole of it is known when the loop is entered, so it is checked there, once.
//
// Only an innermost loop with one exit and no call counts, since nothing else is sure to make all its rounds.
#pragma once

#include "runtime/core/instrumenter.h"
#include "runtime/tools/bounds/machine.h"

enum { MOST_WALKS = 12, CACHED_RANGES = 2, RECENT_RANGES = 8, RANGE_CACHE_SIZE = 64 };

// An access needs no closer look if it starts from `low` to `low + reach`.
struct clear_range {
    uint64_t low, reach;
};

struct walk {
    struct touch touch;
    int64_t stride;
    struct clear_range *cached; // CACHED_RANGES of them, newest first, which translated code tests
    struct clear_range recent[RECENT_RANGES];
    unsigned next_recent;
};

// The loop goes on while `gap` is positive, or with ends_at_equality while it is not 0. Each round takes `step` off it.
struct countdown {
    struct test test;
    struct form gap;
    uint64_t step;
    bool ends_at_equality;
};

struct plan_input {
    unsigned input;
    const uint64_t *saved; // where a service finds the register, or a slot's base; NULL if the slot has none
    struct slot slot;      // of size 0 for a register
    uint64_t change;       // in each round
};

// It belongs to one translation, and so to one thread.
struct walk_plan {
    struct countdown countdown;
    struct plan_input *inputs;
    struct walk *walks;
    struct guard *guards;
    struct touch *stores; // which could change a slot behind the analysis's back
    unsigned input_count, walk_count, guard_count, store_count;
    bool is_unoptimised;
};

struct walk_state {
    uint64_t sum, distance; // for translated code to work in
    struct clear_range cache[RANGE_CACHE_SIZE][CACHED_RANGES];
};

THREAD_STATE(struct walk_state, walk_state_of);

static inline bool walks_go_equally_far(const struct walk *a, const struct walk *b)
{
    return a->stride == b->stride && a->touch.is_before_exit == b->touch.is_before_exit;
}

// ---- loops.c

struct loop {
    uint64_t head, end;
};

bool read_instruction(uint64_t pc, struct instruction *instruction);
// The loop with no other in it that holds the address, if there is one.
bool loop_around(const struct module *module, uint64_t pc, struct loop *loop);
void loops_forget(void);

// ---- walk_plan.c

// For a loop that is entered at `start`. NULL if it has no walk.
struct walk_plan *walk_plan_make(struct emitter *emitter, struct loop loop, uint64_t start);

// For translated code: (gap + rounding) >> shift is about `unit` times the number of rounds that go on past the exit.
struct round_count {
    unsigned shift;
    uint64_t rounding, unit;
};
struct round_count countdown_round_count(const struct countdown *countdown);
const struct plan_input *plan_input(const struct walk_plan *plan, unsigned input);

// ---- walk_probe.c and walk_check.c

// Lean. Its data is the plan.
void service_check_walks(struct thread *thread, const struct service *service);
// Reports the walk if it leaves its variable within that many rounds. Otherwise gives a range around it.
bool walk_check(struct thread *thread, const struct walk_plan *plan, const struct walk *walk, const uint64_t *inputs,
                uint64_t rounds, struct clear_range *clear);

// ---- Each architecture has these.

// Frees what arch_emit_walk_tests() works with. It comes first, since it decides where registers are saved.
void arch_prepare_walk_tests(struct emitter *emitter);
const uint64_t *arch_saved_register(const struct emitter *emitter, unsigned reg);
// Calls service_check_walks() unless both ends of each walk lie in its cached range.
void arch_emit_walk_tests(struct emitter *emitter, const struct walk_plan *plan);
