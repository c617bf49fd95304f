// What the inline probes call when they find no plain hit. Lean.
#pragma once

#include "runtime/arch/amd64/quick_call.h"
#include "runtime/tools/cache/inline.h"
#include "runtime/tools/cache/sweep.h"

// Of a struct planned_access and a struct planned_fetch, what a quick call needs.
struct probed_access {
    uint64_t *cost;
    int32_t position;
    uint16_t size;
    uint8_t room, is_write;
};

struct probed_fetch {
    uint64_t *cost;
    uint64_t first_line : 63, has_second_line : 1;
};

static inline struct probed_access probed_access_of(const struct planned_access *access)
{
    return (struct probed_access){access->cost, access->position, access->size, access->room, access->is_write};
}

// Quick functions, for those two kinds of data.
void simulate_access(struct thread *thread, const void *access, uint64_t address);
void simulate_fetch(struct thread *thread, const void *fetch, uint64_t nothing);

// ---- emit_miss.c

// Returns a routine that deals with a plain miss in D1 itself, and leaves the rest to `in_c`; or under an unusual
// model, `in_c`.
const uint8_t *emit_miss_routine(struct emitter *emitter, const uint8_t *in_c);

// As replay_loop(), in a service or in host context.
uint64_t simulate_loop(struct thread *thread, const struct block_profile *profile, struct loop_run *loop);
// For emit_repetition_end().
void service_simulate_repetition(struct thread *thread, const struct service *service);
