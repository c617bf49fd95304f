// All that is the same each time a block runs, worked out once.
//
// A run of a block starts at the simulator's `now`. Its i-th line of code is fetched at now + i, and an access touches
// its first line at now + position, its next one a tick later, and so on. I1 and D1 never compare their times.
#pragma once

#include "common/containers/arena.h"
#include "common/formats/record.h"
#include "runtime/core/trace.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

struct planned_access {
    uint64_t offset; // from the value of its word, to its address
    uint64_t *cost;  // of its instruction
    uint32_t room;   // it stays within its line if it starts less than this far in
    int32_t position;
    uint16_t size;
    uint8_t word; // of the block's event; the head serves for a constant address
    uint8_t is_write;
    uint8_t probed_before; // the instruction ahead of which its inline probe is
};

// The instructions from one that reaches a new line up to the next that does.
struct planned_fetch {
    uint64_t *cost; // of the first
    uint16_t offset, size;
    uint8_t count;
};

enum branch { NO_BRANCH, CONDITIONAL, INDIRECT };

struct replay_plan {
    uint64_t references;  // reads in the low half, and writes in the high
    uint64_t executions;  // in the trace, while charging
    uint64_t sweep_after; // the time from which a sweep may be tried; UINT64_MAX until it has run twice in a row
    uint64_t first_line;
    struct planned_access *accesses;
    struct planned_fetch *fetches;
    uint32_t duration;   // of a run
    uint32_t sweep_wait; // what the last failure added to sweep_after
    uint16_t word_count; // of its event
    uint8_t access_count, line_count, fetch_count;
    uint8_t branch; // enum branch
    bool is_inline; // see inline.h

    const struct strided_loop *loop; // for inline probes, or NULL
    struct cache_thread *cache;
    uint64_t *last_cost;
    code_ref ref; // of its first instruction; 0 if that has no source line
    uint64_t address, last_address;
};

// The block's `tool_data`, from the arena, or with NULL from malloc().
struct replay_plan *plan_make(struct cache_thread *cache, struct block_profile *block, struct arena *arena);

static inline uint64_t planned_address(const struct planned_access *access, const uint64_t *event)
{
    return event[access->word] + access->offset;
}
