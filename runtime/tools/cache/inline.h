// Cache simulation as the guest runs, with no trace, on an architecture that has probes for it.
//
// Replaying a trace visits each block a second time, through tables that a large program keeps out of the host's own
// caches. A probe sits in the code that is running anyway, and overlaps with its waits:
//
//     lea  r10, [rdi + 8]             ; the address
//     ...                             ; r9 = the slot that the hint for its line leads to: see levels.h
//     sub  r10, [r9 + base]
//     cmp  r10, 57                    ; do all 8 bytes lie in that slot's line?
//     jae  slow_path
//     mov  r10, [now]
//     mov  [r9 + used], r10
//     add  [r9 + reads], 1            ; for the line's data structure
//
// The slow path is a quick call to C, which deals with a miss at once. Each block adds its reads and writes to two
// counters, which a context is given when it is left, as it is given its instructions.
//
// A block's plan is made when it is translated. The block advances `now` first, so its positions count back from 0,
// and all its lines of code have one time, which is exact because they lie in different sets.
#pragma once

#include "runtime/tools/cache/cache.h"
#include "runtime/tools/cache/hierarchy.h"

enum {
    FEWEST_INLINE_I1_SETS = 16, // the lines of the longest block
    LONGEST_ACCESS_TICKS = 2,   // after `now`, for the second line of a block's last access
};

struct inline_state {
    uint64_t now;
    struct pending_references references;
    uint32_t hint_bits;                      // those of an address that choose its hint
    struct cache_thread *cache;              // whether or not there are probes; NULL if the thread feeds none
    uint64_t first_offset, first_slot;       // spilled while a probe looks at a second line
    uint64_t loop_registers[ARCH_GPR_COUNT]; // at the entry of a deferred loop
    size_t cost_offset;                      // see cache_attach()
    bool is_lent;                            // to the child of a vfork
};

THREAD_STATE(struct inline_state, inline_state_of);

// ---- What an architecture may provide

extern const struct instrumenter arch_cache_instrumenter __attribute__((weak));
// Memory that the thread's translated code can address.
struct first_level_hints *arch_inline_hints(const struct thread *thread) __attribute__((weak));
