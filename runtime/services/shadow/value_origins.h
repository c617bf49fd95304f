// --track-origins=all: the stack at which the value of each byte was computed or read in. Copies pass it on. Unlike
// the origins of undefined values it is kept for every byte, and every instruction takes the precise step.
#pragma once

#include "runtime/core/call_stack.h"

static inline bool tracks_value_origins(void)
{
    return UNLIKELY(process.options.track_origins == ORIGINS_ALL);
}

// All are lean. An origin of 0 is unknown.

stack_id value_origin(uint64_t address);
void value_origins_set(uint64_t start, uint64_t size, stack_id origin);
// As memmove would.
void value_origins_copy(uint64_t to, uint64_t from, uint64_t size);
