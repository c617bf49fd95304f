// What this processor and kernel offer, found once by arch_start().
#pragma once

#include "common/base.h"

struct engine;

enum { DEFAULT_MXCSR = 0x1f80, DEFAULT_X87_CONTROL = 0x37f };

// Parts of the state that xsave stores, by their bit in a set of components.
enum component { X87, SSE, AVX, OPMASK = 5, ZMM_HIGH_HALVES, ZMM_UPPER_16, KEY_RIGHTS = 9 };

// The layout of xsave's standard form.
enum { EXTENDED_MXCSR = 24, EXTENDED_MXCSR_MASK = 28, EXTENDED_SOFTWARE = 464, EXTENDED_HEADER = 512 };

struct processor {
    uint32_t components;    // of EXTENDED_COMPONENTS, those that it has
    uint32_t extended_size; // of xsave's area for them
    uint32_t mxcsr_mask;
    // PKRU stays the guest's while the runtime runs, so only a signal frame has it. The offset is 0 with no keys.
    uint32_t key_rights_offset, first_key_rights;
    bool has_base_instructions; // wrfsbase and its kin
    // Intel's split an instruction that has both an immediate and an address relative to itself. AMD's do not, and they
    // forward a store to a load in one cycle through such an address, against seven through an absolute one.
    bool avoids_relative;
    bool has_quick_pext;      // before Zen 3, AMD's takes hundreds of cycles
    bool needs_aligned_jumps; // see emit_align_jump()
};

extern struct processor processor;

// Gives the vector and floating-point registers the values that a program or a signal handler starts with.
void extended_state_reset(struct engine *engine);
