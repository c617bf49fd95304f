// A loop over arrays whose addresses follow from the registers at its entry needs no probes. It runs at full speed, and
// is simulated when it ends, by the line (see sweep.h). That pays only for long runs, so such a loop starts with probes
// and is translated again once it has had some, and again if it stops having them. The counts are the same either way.
#pragma once

#include "runtime/arch/amd64/emitter.h"

struct strided_loop {
    struct loop_habits *habits;
    const struct block_profile *profile;
    const struct strided_word *words;
    uint64_t end;       // of its code
    uint32_t registers; // those that the words depend on
    uint8_t counter;    // the scratch register that counts its instructions
    bool is_deferred;
};

// While planning. NULL if the block is no such loop.
const struct strided_loop *strided_loop_plan(struct emitter *emitter);

// At AT_LOOP_ENTRY; in each round, where the flags are free; and at AT_LOOP_EXIT.
void strided_loop_emit_entry(struct emitter *emitter, const struct strided_loop *loop);
void strided_loop_emit_round(struct emitter *emitter, const struct strided_loop *loop);
void strided_loop_emit_exit(struct emitter *emitter, const struct strided_loop *loop);

// Lean: simulates that many rounds of a deferred loop, from its entry.
void deferred_loop_simulate(struct thread *thread, const struct strided_loop *loop, uint64_t rounds);

// ---- For the two files of this part

enum { ROUNDS_BETWEEN_REVIEWS = 1 << 13 };

// It outlives the loop's translations.
struct loop_habits {
    int64_t rounds_left; // with probes, until the next review
    uint64_t runs;       // since the last
    int64_t credit;      // deferred: what its runs have saved, in rounds
    unsigned failures;   // how often it has gone back to probes
    bool is_deferred;
};

void service_review_loop(struct thread *thread, const struct service *service);
void service_end_loop(struct thread *thread, const struct service *service);
