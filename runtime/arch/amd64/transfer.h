// The code that takes translated blocks to one another and to the runtime.
#pragma once

#include "runtime/arch/amd64/emit.h"
#include "runtime/core/translate.h"

// A stub in the cold code that leaves for the dispatcher. Returns its address.
uint8_t *emit_exit_stub(struct engine *engine, struct exit exit, const uint8_t *patch);
// Points the jump or call at `patch` to a destination, by way of the dispatcher while that has no translation.
void link_to(struct engine *engine, uint8_t *patch, struct destination destination);

// Keeps every register and flag, but for what the service changes.
void emit_service_call(struct engine *engine, struct area *code, const struct service *service);

// An indirect branch spills %rcx and %r11, and the prefix of its target takes them back.
void emit_lookup_spill(struct engine *engine, struct area *code);
void emit_lookup_restore(struct engine *engine, struct area *code);
// With the target in %rcx: returns the operand that holds the code to go to.
struct memory emit_lookup(struct engine *engine, struct area *code, unsigned key);

// The guest's return in `mode`, which pops `extra` bytes besides its address.
void emit_guest_return(struct engine *engine, struct area *code, enum mode mode, unsigned extra);
// The same with the key for the lookup in engine->transfer.lookup_key.
void emit_return_by_key(struct engine *engine, struct area *code);

// With %rcx and %r11 spilled: appends a struct trace_mark to the trace.
void emit_trace_mark(struct engine *engine, enum trace_event event);
