// A walk is an access whose address is affine in the counters of the loops around it. For one run of the outermost of
// those loops, it must stay in the variable that it first touched.
//
// Testing that in each round would be slow. So the entry of each of those loops only foresees the sweep, the addresses
// from the first round to the last, and tests that against a cached range. If a sweep may leave its variable, the
// function is translated again with a watch on the access. The watch notes the first address of each run, and tests
// those that follow. Only a watch reports, so a wrong count can cost time or hide a fault, but never invent one.
// A loop with a constant count leaves its test to the loop around, if that is counted too.
//
// A loop with no count has no forecast, so once it has been given a variable its walks are always watched. A test in
// each round can cost a short search a third of its time. So the watch of a scan, a load that moves steadily in such a
// loop, tests only the last address: when the loop is left, or when the load is about to fault.
//
// A vectorised or unrolled loop leaves its last elements to a tail: other instructions, from the same line of source,
// whose addresses go on from those of a walk. The loop's entry notes where that walk starts, and the tail tests itself.
#pragma once

#include "common/containers/map.h"
#include "runtime/core/call_stack.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/bounds/form.h"
#include "runtime/tools/bounds/probe.h"

// ---- What is known of a function. It is shared by all threads, and never changes or goes away.

struct walk {
    uint64_t pc;
    uint16_t size;
    bool is_write;
    // An optimiser that knows two variables to be neighbours may have made one access serve both.
    bool may_join_locals, may_join_statics;
    int64_t steady_stride;   // 0 unless it moves in its innermost loop alone, and by a constant
    const struct scan *scan; // NULL unless it is one
};

// Its watch need then test only one end.
static inline bool walk_only_rises(const struct walk *walk)
{
    return walk->steady_stride > 0;
}

// A load may take a whole word or vector for the sake of a part of it.
static inline uint32_t walk_slack(const struct walk *walk)
{
    return walk->is_write ? 0 : walk->size - 1;
}

// A form, in what registers and memory hold at a loop's entry. Its factors have 32 bits.
struct sum {
    int64_t constant;
    unsigned count;
    struct product {
        int32_t factor;
        unsigned degree;
        struct operand operands[HIGHEST_DEGREE];
    } * terms;
};

struct scan {
    struct sum first;
    // In what registers hold once the loop is left. It has no terms if those cannot tell, and each round then notes it.
    struct sum last;
};

// Walks that keep a constant distance share one.
struct sweep {
    struct sum first, stride;
    uint32_t span, slack; // the bytes that one round covers from `first` on, and how many of them may lie outside
    bool is_counted;      // its last round can be foreseen
    bool is_before_exit;  // it has one round more than pass the loop's test
    // The usual sweep rises by a distance that takes no division: `ascent` less `shortfall`. That is negative if the
    // loop has no round. Any other has no terms here.
    struct sum ascent;
    uint32_t shortfall;
    VECTOR(const struct walk *) walks;
};

// A walk that has tails.
struct lead {
    const struct walk *walk;
    struct sum first;
    uint32_t stride;
};

struct tail {
    struct walk access;
    const struct lead *lead;
};

// The test is passed by 1 + remaining / step rounds, or by none if `remaining` is negative.
struct countdown {
    struct sum remaining;
    uint32_t step; // 0 if the loop is not counted
};

struct loop_plan {
    struct countdown countdown;
    VECTOR(struct sweep) sweeps;
    VECTOR(const struct lead *) leads;
    VECTOR(const struct walk *) walks; // whose runs are this loop's
};

// Something to do at an instruction.
struct site {
    enum {
        SITE_AFTER_SCAN, // the first instruction of a block that its loop may be left for
        SITE_WALK,
        SITE_TAIL,
        SITE_BEFORE_LEAD, // all ways to a tail pass here, also those that go round its lead's loop
        SITE_ENTRY,       // the last instruction ahead of a loop
    } kind;
    union {
        const struct walk *walk;
        const struct tail *tail;
        const struct lead *lead;
        const struct loop_plan *loop;
    };
    bool can_foresee; // an entry at which the loop's sums can be worked out
    struct site *next;
};

struct function_plan {
    struct code_span parts[FUNCTION_PARTS];
    struct map sites; // lists, by address
    VECTOR(const struct walk *) walks;
};

// Host context. NULL if the function has no walk.
const struct function_plan *walk_plan_of(const struct module *module, struct function_extent function);

// ---- walk_emit.c

void walks_emit_at_start(struct emitter *emitter, const struct function_plan *plan);
// Returns true if it may have asked for a new translation.
bool walks_emit_after(struct emitter *emitter, const struct function_plan *plan);
// Ahead of a jump that may land anywhere in the function: ends the runs of its watches.
void walks_emit_loss_of_track(struct emitter *emitter, const struct function_plan *plan);
// Whether translated code tests something ahead of that instruction each time.
bool walks_are_tested_at(struct thread *thread, const struct function_plan *plan, uint64_t pc);
