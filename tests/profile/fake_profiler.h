// Runs the profiling tools on the fake guest, and reads back what they record.
#pragma once

#include "runtime/services/costs/events.h"
#include "tests/profile/fake_guest.h"

enum { MAX_FUNCTIONS = 16, MAX_PHASES = 8, MAX_BLOCKS = 64 };

// Sums by the fake guest's function numbers.
struct recorded_phase {
    char name[32];
    uint64_t calls[MAX_FUNCTIONS], self[MAX_FUNCTIONS][MAX_EVENTS], inclusive[MAX_FUNCTIONS][MAX_EVENTS];
    uint64_t edge_calls[MAX_FUNCTIONS][MAX_FUNCTIONS], edge_ir[MAX_FUNCTIONS][MAX_FUNCTIONS];
    uint64_t context_count, context_ir[MAX_FUNCTIONS], context_calls[MAX_FUNCTIONS];
    uint64_t instructions[MAX_FUNCTIONS * FUNCTION_SIZE][MAX_EVENTS]; // by offset from entry_of(1)
    uint64_t data[DATA_OTHER + 1][MAX_FUNCTIONS][MAX_EVENTS];         // by kind, and for the heap by allocator
};

extern struct recorded_phase recorded[MAX_PHASES];
extern bool recorded_context_cap;

// The blocks that probes_harvest() visits, up to the first with no address.
extern struct block_profile guest_blocks[MAX_BLOCKS];

// Set before the start, this takes the call graph off its fast path.
extern bool has_second_observer;

// `options` are words between spaces. Function N is named fN.
void profiler_start(const char *options);
void profiler_finish(void);

// `words` follow the event's head.
void guest_run_block(struct block_profile *block, const uint64_t *words, size_t count);
