// The amd64 parts of a translated block, and of the state of its emission.
#pragma once

#include <stdint.h>

enum {
    ARCH_KEEPS_LOOPS = 1,      // whether a block that jumps to its own start can stay within itself
    ARCH_JOINS_STUB_CALLS = 1, // whether a call may go by ENTRY_CALLED_STUB
    ARCH_SITES_PER_INSTRUCTION = 2,
    ARCH_SITES_PER_BLOCK = 8,
};

// The scratch registers of code that is no block.
#define ARCH_PREFIX_SCRATCH RCX, R11

// How to get from a host address in a block to exact guest state. It holds until the next site.
struct fault_site {
    uint16_t host_offset, guest_offset;
    uint8_t state;                    // enum site_state
    uint8_t borrowed;                 // the register, with SITE_BORROWED
    uint8_t spare_vector, spare_size; // a vector register that is spilled, if the size is not 0
};

enum site_state {
    SITE_SCRATCH_0 = 1, // spilled
    SITE_SCRATCH_1 = 2,
    SITE_FLAGS = 4,
    SITE_LOOKUP = 8,
    SITE_BORROWED = 16,
    SITE_PUSHED = 32,      // a call's return address is already on the stack
    SITE_VERBATIM = 64,    // guest instructions follow one for one, at their own lengths
    SITE_LOOP_COUNT = 128, // the second scratch register holds instructions that have yet to be counted
};

struct arch_block {
    uint8_t scratch[2]; // registers that none of its instructions use; 0 where there is none
};

// A vector register that the block replaces before it reads it. Its value is spilled for a signal handler to see,
// but comes back only then, or on the way to the precise version.
struct spare_vector {
    uint8_t number;
    uint8_t size;        // as the replacing instruction has it; 0 if there is no such register
    uint8_t width;       // of the tests: 16 or 32 bytes
    uint8_t replaced_by; // the instruction's index
};

struct arch_emitter {
    uint8_t state; // enum site_state
    uint8_t *loop_head;
    uint8_t loop_state; // the scratch registers that stay spilled around the loop
    struct spare_vector spare;
};
