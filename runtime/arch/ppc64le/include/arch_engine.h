// The ppc64le parts of the translator's per-thread and per-block state.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch_emitter.h"

enum {
    ARCH_THUNK_SIZE = 64,
    ARCH_ALL_FLAGS = 0,         // probes put the flags back at once, so the core need not look for where they are dead
    ARCH_JUMP_REACH = 32 << 20, // of a direct jump
    ARCH_TRAP_PASSES = 0,       // whether the pc is past an instruction that raised SIGTRAP
};

// extended_state.S knows this layout.
struct extended_state {
    _Alignas(16) uint64_t vsr[32][2]; // the first doubleword is the floating-point register
    uint8_t vr[32][16];
    uint8_t vscr[16];
    uint64_t fpscr;
    uint32_t vrsave;
};

// What the guest has loaded since its load-reserve: see emit_reservation.c.
struct reservation {
    uint64_t address; // 0 if there is none
    uint64_t value[2];
    uint64_t witness_count;
    struct witness {
        uint64_t address, mask, value; // of an aligned doubleword
    } witnesses[MOST_WITNESSES];
};

struct arch_engine {
    struct extended_state extended;
    uint64_t scratch[SCRATCH_COUNT]; // where the guest's values are spilled
    uint64_t lookup_target;
    uint64_t previous; // an address, before an instruction that may replace its base
    struct reservation reservation;
    bool is_scv; // the system call in hand

    // What the redirect that made each entry of the mode stack found in r1 and r2.
    struct redirected_caller {
        uint64_t stack_pointer, toc;
    } callers[64];

    uint8_t *call_service, *exit, *resume, *interrupt; // trampolines
};

struct arch_fault {
    uint64_t trap, dsisr;
    uint64_t fpscr; // the status bits of the enabled exceptions, which were cleared so that the runtime could go on
};
