// The ppc64le parts of a translated block, and of the state of its emission.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The registers that translated code borrows, by their usual purpose. The first two are an even-odd pair.
enum scratch { ADDRESS, VALUE, SPARE, CONDITIONS, TRACE_POINTER, SCRATCH_COUNT };

// Those of code that is no block. No argument is passed in these, so a prefix can trace the arguments.
#define ARCH_PREFIX_SCRATCH R14, R15, R16, R17, R31

enum {
    MOST_WITNESSES = 4,   // see emit_reservation.c
    ARCH_KEEPS_LOOPS = 0, // whether a block that jumps to its own start can stay within itself
    ARCH_JOINS_STUB_CALLS = 0,
    ARCH_SITES_PER_INSTRUCTION = 3 + MOST_WITNESSES,
    ARCH_SITES_PER_BLOCK = 1,
};

// An instruction of a block that faults on the guest's behalf. Any other that faults is a probe.
struct fault_site {
    uint16_t host_offset, guest_offset;
    uint8_t held; // a bit for each enum scratch that is spilled
};

struct arch_block {
    uint8_t scratch[SCRATCH_COUNT]; // registers that none of its instructions use
};

struct arch_emitter {
    uint8_t held;  // a bit for each enum scratch that is spilled
    bool reserves; // a load-reserve has come, and no store-conditional
};
