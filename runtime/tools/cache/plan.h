// All that is the same each time a block runs, worked out once. An architecture's compiled routines read it too.
//
// A run of a block starts at the simulator's `now`. Its i-th line of code is fetched at now + i, and an access touches
// its first line at now + position, its next one a tick later, and so on. I1 and D1 never compare their times.
#pragma once

#include "common/formats/record.h"
#include "runtime/core/trace.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

struct planned_access {
    uint64_t offset; // from the value of its word, to its address
    uint64_t *cost;  // of its instruction
    uint32_t room;   // it stays within its line if it starts less than this far in
    uint32_t position;
    uint16_t size;
    uint8_t word; // of the block's event; the head serves for a constant address
    uint8_t is_write;
};

// The instructions from one that reaches a new line up to the next that does.
struct planned_fetch {
    uint64_t *cost; // of the first
    uint16_t offset, size;
    uint8_t count;
};

enum branch { NO_BRANCH, CONDITIONAL, INDIRECT };

struct replay_plan {
    const uint8_t *code;  // its routine, or else the simulator's way_out
    uint64_t ran_at;      // when the routine's latest run started
    uint64_t runs;        // by the routine
    uint64_t references;  // reads in the low half, and writes in the high
    uint64_t executions;  // by any other means, while charging
    uint64_t sweep_after; // the time from which a sweep may be tried; UINT64_MAX until it `loops`
    uint64_t first_line;
    struct planned_access *accesses;
    uint16_t countdown;  // of those executions, to routine_prepare()
    uint16_t word_count; // of its event
    uint8_t access_count, line_count, fetch_count;
    uint8_t branch; // enum branch

    uint32_t duration;   // of a run
    uint32_t sweep_wait; // what the last failure added to sweep_after
    bool has_expectations;
    bool loops; // it has run twice in a row, and a sweep may suit it
    struct routine *routine;
    struct cache_thread *cache;
    struct planned_fetch *fetches;
    uint64_t *last_cost;
    code_ref ref; // of its first instruction; 0 if that has no source line
    uint64_t address, last_address;
    uint64_t expected[]; // the words that the routine's bound groups have
};

static inline uint64_t planned_address(const struct planned_access *access, const uint64_t *event)
{
    return event[access->word] + access->offset;
}
