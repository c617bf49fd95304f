// A decoded block of guest code, and what the core has decided about its translation.
#pragma once

#include "runtime/core/destination.h"
#include "runtime/core/module.h"

enum { BLOCK_MAX_INSTRUCTIONS = 64, BLOCK_MAX_BYTES = BLOCK_MAX_INSTRUCTIONS * ARCH_MAX_INSTRUCTION_LENGTH + 32 };

struct block_source {
    struct destination destination;
    const struct module *module;
    bool counts, traces_accesses, has_inline_accesses, traces_calls;
    bool may_change; // it can be written without a system call, so it checks itself on entry
    bool polls;      // it can close a loop
    bool pauses;     // its precise version lets a debugger stop it after each instruction's checks
    bool in_plt;     // also: the flags are dead after it
    uint64_t probed; // a bit for each instruction ahead of which an instrumenter changes the flags
    bool notes_jump_site;
    enum entry taken_entry; // how its last instruction enters its target
    unsigned count;
    uint32_t live_flags[BLOCK_MAX_INSTRUCTIONS + 1]; // before each instruction, and after the last
    uint8_t bytes[BLOCK_MAX_BYTES];
    struct instruction instructions[BLOCK_MAX_INSTRUCTIONS];
};

static inline const struct instruction *source_last(const struct block_source *source)
{
    return &source->instructions[source->count - 1];
}

static inline uint64_t source_end(const struct block_source *source)
{
    return source_last(source)->address + source_last(source)->length;
}

// Where data that an instruction addresses relative to itself really is: see vdso.h.
uint64_t source_data_address(const struct block_source *source, uint64_t address);

// Whether code in that mode makes trace events.
bool mode_is_counted(enum mode mode);
// Whether a function starts at `pc`, so that a jump there may be a tail call.
bool is_function_entry(const struct module *module, uint64_t pc);
