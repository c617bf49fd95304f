// The state of one fragment's emission, shared by the files that copy instructions and add probes.
//
// Power has no absolute addressing, and no jump that leaves LR and CTR alone but through TAR. So translated code keeps
// two registers for itself: r13 points at its thread, and TAR carries its indirect jumps. A block also borrows
// registers that none of its instructions use. A probe puts the condition register back as soon as it is done. Between
// fragments every register of the guest's but r13 is exact.
//
// All code is in the hot area, within reach of a direct jump. The cold area holds the records of exits.
#pragma once

#include "runtime/arch/ppc64le/decode.h"
#include "runtime/arch/ppc64le/emit.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/services/shadow/shadow.h"

enum { THREAD = R13, SCRATCH_FOR_PROBES = 1 << ADDRESS | 1 << VALUE | 1 << SPARE | 1 << CONDITIONS };

struct emitter {
    struct engine *engine;
    struct area *code;
    uint8_t *start;
    const uint8_t *scratch; // the register for each enum scratch
    uint8_t held;           // a bit for each of those that is set aside
    enum mode mode;
    uint64_t pc; // of the instruction being emitted, or the fragment's

    // Only for a block.
    const struct block_source *source;
    struct code_block *block;
    const struct instruction *instruction;
    bool precise;
    bool reserves;                   // a load-reserve has come, and no store-conditional
    uint16_t event_size, event_used; // of its trace event
    struct fault_site *sites;
};

// A field of the thread or its engine.
static inline struct memory variable(const struct emitter *emitter, const void *field)
{
    _Static_assert(sizeof(struct thread) + 64 + sizeof(struct engine) <= INT16_MAX, "r13 must reach all of both");
    return memory_at(THREAD, (const uint8_t *)field - (const uint8_t *)emitter->engine->thread);
}

// ---- emitter.c

// For code that is not a block, at the end of the cache.
struct emitter emitter_start(struct engine *engine, uint64_t pc, enum mode mode);
// Makes what was emitted visible to instruction fetches.
void emitter_finish(const struct emitter *emitter);

// Sets the register aside if it is not yet, and returns it. Not on a path that can be skipped and then rejoins.
int emitter_scratch(struct emitter *emitter, enum scratch which);
void emitter_hold_for_probes(struct emitter *emitter);
// Takes all the registers back, on the way out of the fragment. Code that follows is on another path, and still
// holds them.
void emit_release(const struct emitter *emitter);
// Around code that changes field 0 of the condition register.
void emit_save_conditions(struct emitter *emitter);
void emit_restore_conditions(const struct emitter *emitter);

// Stores a constant in a field of the thread or its engine.
void emit_set(struct emitter *emitter, unsigned size, const void *field, uint64_t value);
// Leaves the address of the instruction's access in the scratch register `which`, and returns that.
int emit_address(struct emitter *emitter, enum scratch which);
// What is emitted next may fault for the current instruction.
void emitter_add_site(struct emitter *emitter);

// ---- transfer.c

// Calls lean C, and keeps every register and the block's unfinished trace event.
void emit_service_call(struct emitter *emitter, struct service service);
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

// ---- emit_checks.c

bool has_checks(const struct block_source *source);
// At the entry of a clean block: leaves for the precise version if any register that it touches is tainted.
void emit_taint_guard(struct emitter *emitter);
// Ahead of the current instruction.
void emit_checks(struct emitter *emitter);

// ---- emit_frames.c

// At a function's entry, and on the way out through its return.
void emit_red_zone_mark(struct emitter *emitter);
void emit_red_zone_release(struct emitter *emitter);
// Around an instruction that may move the stack pointer.
void emit_frame_before(struct emitter *emitter);
void emit_frame_after(struct emitter *emitter);

// ---- emit_profile.c

// Makes the block's profile, and emits its counters and the start of its trace event.
void emit_profile_start(struct emitter *emitter);
void emit_access_trace(struct emitter *emitter);
// On each way out. An indirect branch's target is in arch.lookup_target.
void emit_block_event_end(struct emitter *emitter, bool is_taken);

// ---- lean_arch.c

// What each lookup key adds to an address before that chooses a slot.
enum { LOOKUP_KEY_STRIDE = 127 * INSTRUCTION_SIZE };

// Ahead of a stdux that moves the stack pointer by the register numbers[0]: marks from the new one up to numbers[1]
// bytes above the old.
void service_grow_stack(struct thread *thread, const struct service *service);
// After the stack pointer has moved from arch.previous: what it rose over is gone, but for the red zone.
void service_abandon_stack(struct thread *thread, const struct service *service);
// As service_step, with the guest's own values in the registers that the block has borrowed, since the step of a
// branch looks at the code beyond it. numbers[0] has a bit for each enum scratch, and [1] a register's number for each.
void service_exact_step(struct thread *thread, const struct service *service);
enum { REGISTER_NUMBER_BITS = 5 };
// After an access of numbers[0] bytes at arch.previous while a reservation is open. A load's register is numbers[1].
void service_witness_load(struct thread *thread, const struct service *service);
void service_witness_store(struct thread *thread, const struct service *service);
// After service_enter_mode for a redirect, and in place of service_leave_mode: a caller in the function's own module
// counts on r2 being kept, and the function's replacement has a TOC of its own.
void service_keep_toc(struct thread *thread, const struct service *service);
void service_return_from_mode(struct thread *thread, const struct service *service);
