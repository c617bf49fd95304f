// Where the core lets a debugger hold a thread. Until one is wanted, `debugging` is NULL and translated code has none
// of this.
//
// The translation of an address where the debugger stops is only a link to ENTRY_STOP, which is never patched. The
// dispatcher asks the debugger, and goes on through ENTRY_RESUMED, which is what the address would otherwise have had.
#pragma once

#include "runtime/core/engine.h"

// What happened to a thread while it was held.
enum hold_outcome {
    HOLD_STAYED,
    HOLD_CALLED, // it ran a function for the debugger, and is back where it was
    HOLD_MOVED,  // it is to go on at thread->registers.pc
};

// All but the first run in host context on the thread itself, with exact registers, and may hold it.
struct debugging {
    // The answer changes only while the thread is stopped, and the translations that it affects are then dropped.
    bool (*stops_at)(const struct thread *thread, uint64_t pc);
    // At an address where it stops. True to run the code there; false to enter thread->registers.pc afresh.
    bool (*arrive)(struct thread *thread);
    // Wherever else the thread can be held: after a poll, a pause or a hook, and on both sides of a system call.
    enum hold_outcome (*pass)(struct thread *thread);
    // A signal is about to be delivered, unless this takes it away.
    void (*signalled)(struct thread *thread);
};

// Set once, before the guest runs or with the world stopped.
extern const struct debugging *debugging;

// A guest that steps itself has the same stops, with no debugger.
static inline bool debugging_stops_at(const struct engine *engine, uint64_t pc)
{
    return UNLIKELY(engine->stops_everywhere) || (UNLIKELY(debugging) && debugging->stops_at(engine->thread, pc));
}

static inline enum hold_outcome debugging_pass(struct thread *thread)
{
    return UNLIKELY(debugging) ? debugging->pass(thread) : HOLD_STAYED;
}

// Sent by the runtime to one of its own threads, with `debugging` as its value, this takes the thread out of its
// system call, which it will make again. libc keeps the signal for itself, so programs neither block it nor wait for
// it.
enum { KICK_SIGNAL = 33 };
