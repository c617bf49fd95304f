// The ppc64le parts of the memory checker's probes: see probes.h.
#pragma once

#include "runtime/arch/ppc64le/emitter.h"

// A new frame is undefined before the store of its back chain is checked.
#define ARCH_FRAME_POINT AT_INSTRUCTION_START

struct arch_probe_state {
    uint64_t shadow_offset;
    // In each byte, the shadow flags that a store may not simply clear: in unchecked code, and in checked code.
    uint64_t forbidding_flags[2];
};

// ---- probe_calls.c. Lean.

// Ahead of a stdux that moves the stack pointer by the register numbers[0]: marks from the new one up to numbers[1]
// bytes above the old.
void service_grow_stack(struct thread *thread, const struct service *service);
// After the stack pointer has moved from `previous_stack_pointer`: what it rose over is gone, but for the red zone.
void service_abandon_stack(struct thread *thread, const struct service *service);
