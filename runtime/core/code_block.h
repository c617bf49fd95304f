// A translated block, the memory that code is emitted into, and calls from that code to C.
#pragma once

#include "arch_emitter.h"
#include "runtime/core/destination.h"
#include "runtime/core/trace.h"

// Guest instructions that run in a row, as translated. A block's precise version is a block too.
struct code_block {
    struct destination destination;
    uint8_t instruction_count;
    uint8_t counted_before; // the instruction ahead of which the block is counted
    uint32_t code_size : 31;
    bool traces_accesses : 1, has_inline_accesses : 1;
    uint8_t *code;
    struct block_profile *profile, *repetition;
    uint64_t *looped; // instructions run in its own loop, which are not yet among the profile's executions
    struct code_block *precise;
    uint16_t *entry_offsets;        // in a precise version: where each instruction can be entered
    const struct fault_site *sites; // lead from a fault in the code back to exact guest state
    uint16_t site_count;
    struct arch_block arch;
};

// In place of an instruction's index, for entering a precise version ahead of its counters.
enum { PRECISE_FROM_START = 0xff };

// A call from translated code to lean C, with thread->registers.pc set to `pc`.
struct service {
    void (*function)(struct thread *thread, const struct service *service);
    uint64_t pc;
    const void *data;
    int32_t numbers[3];
    // The unfinished trace event of the calling block, if it has one, and the register that points at it.
    uint16_t event_size;
    uint8_t event_register;
    uint8_t mode;
};

// Lean. A service that may drain the trace, as a finding does, ends with this. Draining moves the place where the
// running block's event belongs.
void service_keep_event(struct thread *thread, const struct service *service);

// A part of the cache that is filled from the bottom up.
struct area {
    uint8_t *start, *at, *end;
    bool aligns_jumps;    // for a processor that is slow at some placings of a jump
    bool avoids_relative; // for one that is slow at an address relative to an instruction with an immediate
};
