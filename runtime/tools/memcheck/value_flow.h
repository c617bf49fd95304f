// Follows the origins of values through instructions, for --track-origins=all.
#pragma once

#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/definedness/definedness.h"

// These two wrap those of definedness.h.
const void *value_flow_plan(struct arena *arena, const struct instruction *instruction, enum check_level level);
void value_flow_step(struct thread *thread, const void *plan);
// A thread's state, which the caller frees.
struct value_flow *value_flow_create(void);
// The thread's calls have changed with no instruction, as when a signal arrives.
void value_flow_forget_calls(struct thread *thread);
