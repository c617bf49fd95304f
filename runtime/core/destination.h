// Where translated code goes: a guest address, the mode that the thread is in, and the way in. Each destination has
// its own translation.
#pragma once

#include "runtime/core/thread.h"

// The ways into the code at a guest address. All but the first three are a short prefix that leads to the block.
enum entry {
    ENTRY_DIRECT,
    ENTRY_UNHOOKED, // the function's own code, after its hook
    // A PLT stub that has been called and does nothing but jump. The call is traced where it arrives, as one event.
    ENTRY_CALLED_STUB,
    ENTRY_CALL,
    ENTRY_TAIL,
    // These are found through the lookup table, and so first check that they are the target meant.
    ENTRY_INDIRECT_CALL,
    ENTRY_INDIRECT_JUMP,
    ENTRY_PLT_JUMP,
    ENTRY_STUB_CALL, // from an ENTRY_CALLED_STUB
    ENTRY_RETURN,
    // Not a way in: the one translation of the call that returns to this address.
    ENTRY_CALL_SITE,
    // For a debugger: see debugging.h.
    ENTRY_STOP,    // has no translation, so it always leads to the dispatcher
    ENTRY_RESUMED, // the code at an address where the debugger stops
    ENTRY_CHECKED, // one instruction, whose checks were done before a pause
    ENTRY_COUNT,
};

// Packed, since a large program has hundreds of thousands.
struct __attribute__((packed, aligned(2))) destination {
    uint64_t pc;
    uint8_t mode, entry;
};

static inline bool entry_is_indirect(enum entry entry)
{
    return entry >= ENTRY_INDIRECT_CALL && entry <= ENTRY_RETURN;
}

static inline bool entry_is_body(enum entry entry)
{
    return entry <= ENTRY_CALLED_STUB || entry == ENTRY_RESUMED || entry == ENTRY_CHECKED;
}

static inline bool entry_is_call(enum entry entry)
{
    return entry == ENTRY_CALL || entry == ENTRY_INDIRECT_CALL;
}

static inline bool entry_traces_call(enum entry entry)
{
    return entry_is_call(entry) || entry == ENTRY_STUB_CALL;
}

static inline unsigned lookup_key(enum mode mode, enum entry entry)
{
    return mode << 4 | entry;
}

static inline uint64_t fragment_key(struct destination destination)
{
    return destination.pc << 6 | lookup_key(destination.mode, destination.entry);
}
