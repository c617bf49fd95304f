// What the files of the port that emit code share, beyond emitter.h.
#pragma once

#include "runtime/arch/ppc64le/emitter.h"
#include "runtime/core/services.h"
#include "runtime/core/translate.h"

_Static_assert(sizeof(struct thread) + 64 + sizeof(struct engine) <= INT16_MAX, "r13 must reach all of both");

// ---- emitter.c

// Makes what was emitted visible to instruction fetches.
void emitter_finish(const struct emitter *emitter);

// ---- transfer.c

// Leaves for the dispatcher, which may patch the first instruction.
void emit_exit(struct emitter *emitter, struct exit exit);
// These three release the scratch registers and leave. The last two take their target from arch.lookup_target.
void emit_link(struct emitter *emitter, struct destination destination);
void emit_lookup(struct emitter *emitter, enum entry entry);
void emit_return(struct emitter *emitter);
void emit_set_lookup_target(struct emitter *emitter, enum spr from);
// Appends an event with the stack pointer as it is, plus `stack_offset`.
void emit_trace_event(struct emitter *emitter, enum trace_event event, uint64_t payload, int stack_offset);

// ---- emit_copy.c

void emit_copy(struct emitter *emitter);

// ---- emit_reservation.c

// Whether code that starts at `pc` follows a load-reserve that is still open.
bool follows_load_reserve(uint64_t pc);
// Copies an access, if it is part of a load-reserve sequence.
bool emit_reserved_access(struct emitter *emitter);

// ---- emit_profile.c

// On each way out. An indirect branch's target is in arch.lookup_target.
void emit_block_event_end(struct emitter *emitter, bool is_taken);

// ---- lean_arch.c

enum { REGISTER_NUMBER_BITS = 5 };
// What each lookup key adds to an address before that chooses a slot.
enum { LOOKUP_KEY_STRIDE = 127 * INSTRUCTION_SIZE };

// After an access of numbers[0] bytes at arch.previous while a reservation is open. A load's register is numbers[1].
void service_witness_load(struct thread *thread, const struct service *service);
void service_witness_store(struct thread *thread, const struct service *service);
// After service_enter_mode for a redirect, and in place of service_leave_mode: a caller in the function's own module
// counts on r2 being kept, and the function's replacement has a TOC of its own.
void service_keep_toc(struct thread *thread, const struct service *service);
void service_return_from_mode(struct thread *thread, const struct service *service);
