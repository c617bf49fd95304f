// --track-origins=all: the stack at which the value of each byte was computed or read in. Copies pass it on. Unlike
// the origins of undefined values it is kept for every byte, and every instruction takes the precise step.
#pragma once

#include "runtime/core/probes.h"
#include "runtime/tools/memcheck/memcheck.h"

static inline bool tracks_value_origins(void)
{
    return UNLIKELY(process.options.track_origins == ORIGINS_ALL);
}

// ---- Of memory (value_origins.c). Lean. 0 is unknown.

stack_id value_origin(uint64_t address);
void value_origins_set(uint64_t start, uint64_t size, stack_id origin);
// As memmove would.
void value_origins_copy(uint64_t to, uint64_t from, uint64_t size);

// ---- Through instructions (value_flow.c). The first two wrap those of definedness.h.

const void *value_flow_plan(struct arena *arena, const struct instruction *instruction, enum check_level level);
void value_flow_step(struct thread *thread, const void *plan);
// A thread's state, which the caller frees.
struct value_flow *value_flow_create(void);
// The thread's calls have changed with no instruction, as when a signal arrives.
void value_flow_forget_calls(struct thread *thread);
