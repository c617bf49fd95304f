// What the files that compile the cache simulator's routines share.
#pragma once

#include "runtime/arch/amd64/emit.h"
#include "runtime/tools/cache/routine.h"

// These hold the state from one routine to the next, and calls keep them.
enum { EVENT = RBX, PLAN = RBP, HINTS = R12, NOW = R13, REFERENCES = R14, CACHE = R15 };
// A probe has a slot in this one.
enum { SLOT = RCX };

#define IN_CACHE(field) memory_at(CACHE, offsetof(struct cache_thread, field))
#define IN_PLAN(field) memory_at(PLAN, offsetof(struct replay_plan, field))
#define IN_SLOT(field) memory_at(SLOT, offsetof(struct cache_slot, field))

// Emits what a routine calls for an access that has failed its probe, and returns its entry. It takes the address in
// %rax, the slot that was tried, and the struct planned_access in %rsi.
const uint8_t *emit_unsettled_access(struct area *code, const struct cache_thread *cache);

// Likewise for a block whose code is not all where the hints say.
const uint8_t *emit_unsettled_fetch(struct area *code);
