// The amd64 parts of the translator's per-thread and per-block state.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

enum {
    TRAP_FLAG = 0x100,
    DIRECTION_FLAG = 0x400,
    OVERFLOW_FLAG = 0x800,
    ALIGNMENT_CHECK_FLAG = 0x40000,
    GUEST_ONLY_FLAGS = DIRECTION_FLAG | ALIGNMENT_CHECK_FLAG, // C code needs these clear
    ARCH_THUNK_SIZE = 16,
    ARCH_JUMP_REACH = INT32_MAX, // of a direct jump
    ARCH_TRAP_PASSES = 1,        // whether the pc is past an instruction that raised SIGTRAP
    ARCH_ALL_FLAGS = 0x8d5,      // OF, SF, ZF, AF, PF and CF
    // x87, SSE, AVX and AVX-512: all that the runtime's own code can change.
    EXTENDED_COMPONENTS = 0xe7,
    EXTENDED_AREA_SIZE = 2688,
};

// See trap_flag.h.
struct single_step {
    bool has_flag;
    bool owes_trap;        // an instruction has begun with the flag set
    bool has_pushed_flags; // that instruction is pushf
};

struct arch_engine {
    _Alignas(64) uint8_t extended[EXTENDED_AREA_SIZE]; // in xsave's standard form
    _Alignas(64) uint8_t lane_indexes[64];             // of a gather
    uint8_t lane_mask[64];
    uint8_t spare_vector[64];

    // Where translated code spills guest registers.
    uint64_t scratch[2];             // a block's own two
    uint64_t lookup_rcx, lookup_r11; // from an indirect branch to its target's prefix
    uint64_t borrowed;               // for one instruction
    uint64_t shortcut_rax, shortcut_rdx;
    uint64_t quick_value, quick_saved[9];             // see quick_call.h
    uint64_t jump_stack_pointer, jump_shortcut_stack; // see shortcut.c
    uint64_t flags;                                   // %ax after lahf and seto

    uint64_t previous;     // the count, before a repeated string instruction
    uint64_t lookup_spare; // where an address takes 64 bits
    uint64_t zero;
    bool has_lent_gs;         // see service_lend_gs()
    bool is_stepping_a_probe; // see arch_handler_start()

    struct single_step step;
    uint32_t idle_stops;
    uint64_t stepped_pc;

    // Trampolines.
    uint8_t *call_service, *exit, *resume, *interrupt, *leave_mode;
    uint8_t *shortcuts[3][2];              // for a call, a jump and a return; by whether they keep the flags
    uint8_t *interrupt_with_vector[3][16]; // takes a spare vector back first; by its size / 32 and its number
    void (*service_exit)(struct thread *thread);
};

struct arch_fault {
    uint64_t error_code, trap_number, address;
};
