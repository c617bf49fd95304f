// The definedness of registers, and the precise step that follows it through instructions.
#pragma once

#include "common/containers/arena.h"
#include "runtime/core/tool.h"
#include "runtime/services/shadow/shadow.h"

enum check_level {
    CHECK_NOTHING,
    CHECK_STORES_DEFINE, // nothing is reported, registers are not followed, and stores make their bytes defined
    CHECK_VDSO,          // as CHECK_STORES_DEFINE, and the registers that it writes become defined too
    CHECK_LOADER,        // as CHECK_ALL, but vector loads pass as defined: ld.so's string routines over-read
    CHECK_ALL,
};

// Keeps each thread's register shadow through threads, signals, system calls and hooks.
extern const struct tool definedness_tool;

// Whether the precise step carries origins. Plans depend on it, so all code must be translated afresh when it is set.
extern bool definedness_tracks_origins;

// The taint bits of everything that the instruction reads or writes. Host context.
struct taint_mask definedness_touched(const struct instruction *instruction);
// Whatever the step needs to know of the instruction. Host context.
const void *definedness_plan(struct arena *arena, const struct instruction *instruction, enum check_level level);
// Lean context, with thread->registers.pc at the instruction: gives it its whole effect on shadow state.
void definedness_step(struct thread *thread, const void *plan);

// The undefined bits of a general register, and their origin if `origin` is not NULL. Any context.
uint64_t definedness_of_gpr(const struct thread *thread, unsigned gpr, origin_id *origin);

// Where the precise step sends what it finds. Its user fills this in before the guest runs. Lean context.
extern struct definedness_reporter {
    // An access to bytes that forbid it.
    void (*access)(struct thread *thread, uint64_t pc, uint64_t address, uint64_t size, bool is_write);
    void (*condition)(struct thread *thread, uint64_t pc, origin_id origin);
    // An undefined address or jump target of `size` bytes.
    void (*value)(struct thread *thread, uint64_t pc, unsigned size, origin_id origin);
} definedness_reporter;
