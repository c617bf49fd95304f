// Gives a guest that sets the trap flag a SIGTRAP after each instruction. Host context.
//
// The processor's own flag would trap inside probes, so it is cleared at its first trap and kept in the engine instead.
// The guest can set it only by popf, which always leads to the dispatcher, and by sigreturn. The thread's code is then
// translated again with a stop at every instruction, as for a debugger (see debugging.h), and arch_step() runs at each.
#pragma once

#include "runtime/core/instruction.h"

struct engine;
struct thread;

static inline bool may_set_trap_flag(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_POPF || mnemonic == ZYDIS_MNEMONIC_POPFQ;
}

// A signal handler starts with the flag clear. Returns the state that its return is to restore.
struct single_step trap_flag_enter_handler(struct thread *thread, int signal);
void trap_flag_restore(struct engine *engine, struct single_step step);
