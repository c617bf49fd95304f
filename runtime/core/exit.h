// How translated code leaves for the dispatcher, and goes on afterwards. Private, as engine.h is.
#pragma once

#include "runtime/core/code_block.h"

enum exit_reason {
    EXIT_LINK,    // to a destination that had no translation
    EXIT_LOOKUP,  // an indirect target is not in the lookup table
    EXIT_PRECISE, // to a block's precise version, which had no translation
    EXIT_SYSCALL,
    EXIT_CLIENT_REQUEST,
    EXIT_EMULATE,
    EXIT_STALE,     // the block's guest code has changed
    EXIT_HOOK,      // a hook wants more than translated code can do
    EXIT_INTERRUPT, // to engine->transfer.interrupted, with exact registers
};

// Why translated code left for the dispatcher. It lies in the cache, beside the stub that names it.
struct exit {
    uint8_t reason, mode;
    uint8_t detail;        // an enum entry; an instruction's index in the block; or an instruction's length
    uint32_t patch_offset; // from the cache's base, of the jump that led here
    union {
        uint64_t pc;
        struct code_block *block;
    };
};

// What translated code and the dispatcher leave for each other.
struct transfer_state {
    uint64_t jump_site;   // the end of the last jump outside a PLT, for TRACE_JUMP
    uint32_t exit_offset; // of the struct exit in hand, from the cache's base
    uint32_t lookup_key;  // of the indirect branch in hand, where the port needs it stored
    uint8_t *resume;
    struct destination interrupted;
};

// Host context. Deals with an exit, and leaves the registers and `resume` ready to go on.
void dispatch(struct thread *thread, const struct exit *exit);
