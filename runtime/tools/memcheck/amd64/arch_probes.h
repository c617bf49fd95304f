// The amd64 parts of the memory checker's probes: see probes.h.
#pragma once

#include "runtime/arch/amd64/emitter.h"

// Frames are marked after the checks, which may leave for the precise version.
#define ARCH_FRAME_POINT BEFORE_INSTRUCTION

// The shadow test of an access, or of several that touch. It comes ahead of the instruction `anchor`.
struct probe {
    struct memory memory; // with the registers as they are there
    uint16_t size;
    uint8_t kind; // ACCESS_WRITE if it may define the bytes, else ACCESS_READ
    uint8_t shape, operand;
    uint8_t anchor;
    bool is_push;
};

struct arch_probe_state {
    // In each byte, the shadow flags that a store may not simply clear: in unchecked code, and in checked code.
    uint8_t forbidding_flags[2][32];
    uint64_t undefined_flags, unusual_flags; // in each byte, SHADOW_UNDEFINED and all the others

    // Of the block that is being emitted.
    unsigned probe_count, failure_count;
    struct probe probes[2 * BLOCK_MAX_INSTRUCTIONS];
    uint8_t *failures[256]; // jumps to be pointed at this instruction's way to the precise step
};

// In a precise block's cold code, with the flags free: does what the plan's step would if that is simple, and goes
// back to the current place. Otherwise the code runs on to what is emitted next.
void emit_shortcut(struct emitter *emitter, const void *plan);

// Lean. After the stack pointer has moved from `previous_stack_pointer`. numbers[0] says whether a fall makes a frame,
// and numbers[1] what a rise does.
enum stack_rise { RISE_IGNORED, RISE_ABANDONS, RISE_RELEASES };
enum { LARGEST_RELEASE = 1 << 16 };
void service_stack_moved(struct thread *thread, const struct service *service);
