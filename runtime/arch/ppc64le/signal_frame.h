// What the runtime's own signal contexts and the guest's frames share.
#pragma once

#include <stdint.h>

// Where a context's gp_regs hold what is not a general register.
enum context_slot {
    SLOT_PC = 32,
    SLOT_MSR,
    SLOT_CTR = 35,
    SLOT_LR,
    SLOT_XER,
    SLOT_CR,
    SLOT_TRAP = 40,
    SLOT_DAR,
    SLOT_DSISR,
};
enum { SLOT_FPSCR = 32 }; // in fp_regs

// Gives the guest the code that its handlers return to, if it has none yet.
void signal_frames_start(void);

// The status bits of the exceptions that are both raised and enabled. Loading FPSCR with any of them traps at once.
uint64_t trapping_status(uint64_t fpscr);
