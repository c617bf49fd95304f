// How a tool adds code of its own to translated blocks. The block driver (block_driver.c) calls each tool's
// instrumenter at fixed points, in the tools' order. Host context, on the thread whose cache gets the code.
//
// The instrumenter may emit a call to C with arch_emit_call(), on any architecture. For inline code it uses the
// emitter.h of the port, from a folder of its own for that architecture.
//
// A block may have two versions. The clean one always exists. The precise one is made when the code of an instrumenter
// first leaves for it, and takes over at AT_CHECKS of the same instruction, so that it can do slow work that the clean
// one has no room for. Instrumenters are called for both.
#pragma once

#include "common/containers/arena.h"
#include "runtime/core/block_source.h"
#include "runtime/core/code_block.h"

struct engine;

// The state of one fragment's emission.
struct emitter {
    struct engine *engine; // for the core and the port alone
    struct thread *thread;
    struct area *code, *cold; // for the usual path, and for code that seldom runs
    struct arena *arena;      // lives as long as the code
    uint8_t *start;
    const uint8_t *scratch; // the registers that the port may lend
    enum mode mode;
    uint64_t pc; // of the instruction being emitted, or the fragment's

    // The rest is only for a block.
    const struct block_source *source;
    struct code_block *block;
    const struct instruction *instruction;
    unsigned index; // of that instruction
    bool precise;
    bool loops; // the block passes AT_LOOP_ENTRY and AT_LOOP_EXIT
    // With inline accesses, an instrumenter may set this while planning a loop, if it has no use for the second scratch
    // register. That then counts the loop's instructions, from the start of each round.
    bool counts_loop_in_register;
    bool needs_scratch;              // an instrumenter may set this while planning, to have it spilled ahead of a loop
    uint16_t event_size, event_used; // of the block's trace event
    struct fault_site *sites;
    struct arch_emitter arch;
};

// In the order in which they come.
enum probe_point {
    AT_PLANNING,    // emits nothing
    AT_BLOCK_ENTRY, // only in the clean version; a block that loops to itself may pass it only once
    AT_LOOP_ENTRY,  // next, if it does; no way to the precise version starts here
    // For each instruction:
    AT_INSTRUCTION_START,
    AT_CHECKS,          // an instruction that moves to the precise version passes this in both
    BEFORE_INSTRUCTION, // exactly once each time that the instruction runs
    AFTER_INSTRUCTION,  // only for one that transfers no control
    // Where the last instruction returns, and if it is conditional, only when it does.
    AT_RETURN,
    AT_LOOP_EXIT, // where such a block's branch is not taken
    PROBE_POINT_COUNT,
};

struct early_exit {
    const struct code_block *block;
    unsigned index;             // of the instruction that comes next
    bool has_faulted;           // that instruction has passed its BEFORE_INSTRUCTION
    uint64_t loop_instructions; // those that the block had counted in a register: see `counts_loop_in_register`
};

// What an instrumenter will add to a block.
struct block_survey {
    uint64_t probed; // a bit for each instruction ahead of which its code changes the flags
    bool reports;    // its checks may report a finding, at which a debugger may want to stop
};

// Every member is optional.
struct instrumenter {
    // The source has its instructions, but not yet its live flags, which the core works out harder if there are probes.
    struct block_survey (*survey)(const struct block_source *source);
    void (*emit[PROBE_POINT_COUNT])(struct emitter *emitter);
    // For a function that is entered by a traced call or jump. The second has no block, and one scratch register.
    bool (*wants_entry)(struct thread *thread, struct destination destination);
    void (*emit_entry)(struct emitter *emitter);
    // A fault or a poll has taken the thread out of a block, and nothing else has happened since.
    void (*left_early)(struct thread *thread, const struct early_exit *exit);
    // Once for each code cache, with no block: code that its probes share, and that lasts.
    void (*emit_routines)(struct emitter *emitter);
};
