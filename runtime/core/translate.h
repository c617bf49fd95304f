// From guest code to fragments: what the core decides about a block, for the architecture to emit.
#pragma once

#include "runtime/core/engine.h"

enum { BLOCK_MAX_INSTRUCTIONS = 64, BLOCK_MAX_BYTES = BLOCK_MAX_INSTRUCTIONS * ARCH_MAX_INSTRUCTION_LENGTH + 32 };

// How a function uses its stack frame.
struct frame_facts {
    bool uses_red_zone; // it may keep data below the stack pointer
    bool escapes;       // it may take the address of something in the frame
    bool allocates;     // it may grow its frame by amounts known only at run time
    uint8_t exposed;    // the bytes of its red zone whose address it may take
    uint32_t size;      // below the frame pointer; 0 if it has none
};

struct block_source {
    struct destination destination;
    const struct module *module;
    enum check_level check;
    bool counts, traces_accesses, traces_calls;
    bool may_change; // it can be written without a system call, so it checks itself on entry
    bool polls;      // it can close a loop
    bool pauses;     // its precise version writes to engine->pause_page after each instruction's checks
    bool in_plt;     // also: the flags are dead after it
    struct frame_facts frame;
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

// What a prefix does on the way into a block.
struct prefix {
    struct destination destination;
    bool needs_flags;
    bool has_event;
    enum trace_event event;
    uint64_t function;
    bool marks_red_zone;
};

enum source_result { SOURCE_OK, SOURCE_NOT_EXECUTABLE, SOURCE_UNDECODABLE, SOURCE_ABSENT };

// Decodes the block at `destination` into engine->source. It has at most `limit` instructions.
enum source_result source_read(struct engine *engine, struct destination destination, unsigned limit);

// Whether code in that mode makes trace events.
bool mode_is_counted(enum mode mode);
enum check_level check_level_of(enum mode mode, const struct module *module);
// Of the function around `pc`.
struct frame_facts frame_facts_at(struct engine *engine, const struct module *module, uint64_t pc);
// Whether a function starts at `pc`, so that a jump there may be a tail call.
bool is_function_entry(const struct module *module, uint64_t pc);

// For `count` instructions, with no accesses yet.
struct block_profile *block_profile_new(struct engine *engine, const struct instruction *first, unsigned count);

// The fragment for a destination, made if need be. NULL if the guest cannot execute there: a signal is then pending.
struct fragment *translate(struct thread *thread, struct destination destination);
// Makes block->precise. False if the guest's code is no longer what the block was made from.
bool translate_precise(struct thread *thread, struct code_block *block);
