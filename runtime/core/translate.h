// From guest code to fragments: what the core decides about a block, for the architecture to emit.
#pragma once

#include "runtime/core/engine.h"
#include "runtime/core/instrumenter.h"

// What a prefix does on the way into a block.
struct prefix {
    struct destination destination;
    bool needs_flags;
    bool has_event;
    bool takes_shortcut; // for that event: see probes.has_shortcuts
    enum trace_event event;
    uint64_t function;
    uint32_t entry_probes; // from instrumenters_wanting_entry()
};

enum source_result { SOURCE_OK, SOURCE_NOT_EXECUTABLE, SOURCE_UNDECODABLE, SOURCE_ABSENT };

// Decodes the block at `destination` into engine->source. It has at most `limit` instructions.
enum source_result source_read(struct engine *engine, struct destination destination, unsigned limit);

// For `count` instructions, with no accesses yet.
struct block_profile *block_profile_new(struct engine *engine, const struct instruction *first, unsigned count);

// ---- block_driver.c

// For code at the end of the cache.
struct emitter emitter_start(struct engine *engine, uint64_t pc, enum mode mode);
// Emits engine->source as that block.
void block_emit(struct engine *engine, struct code_block *block, bool precise);
// For the port, at the points that only it can place.
void instrumenters_emit(struct emitter *emitter, enum probe_point point);
// A bit for each instrumenter that has code for the entry of the function there; and the emission of that code.
uint32_t instrumenters_wanting_entry(struct thread *thread, struct destination destination);
void instrumenters_emit_entry(struct emitter *emitter, uint32_t wanting);

// ---- translate.c

// The fragment for a destination, made if need be. NULL if the guest cannot execute there: a signal is then pending.
struct fragment *translate(struct thread *thread, struct destination destination);
// Makes block->precise. False if the guest's code is no longer what the block was made from.
bool translate_precise(struct thread *thread, struct code_block *block);
