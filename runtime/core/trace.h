// The trace: translated code appends events to a small buffer of its thread, and trace_drain() replays them in C.
// Events are whole 64-bit words. The first holds an enum trace_event in its low 3 bits, and an address or a pointer
// shifted left by 3 above them. Only code that is counted (see enum mode) makes events, but for the return that
// ends an MPI call.
#pragma once

#include "runtime/core/thread.h"

enum trace_event {
    // Payload: a struct block_profile. Then an address for each of its accesses (0 if the access did not happen),
    // or the words that its `addresses` refer to. With probes.branches, if the block ends in a conditional or indirect
    // branch, there is one more word: 1 or 0 for taken or not, or the target.
    TRACE_BLOCK,
    // Payload: the function entered, or 0 for a PLT stub or another nameless address. A struct trace_transfer, whose
    // site is the return address. With probes.call_arguments, the argument registers follow.
    TRACE_CALL,
    // As TRACE_CALL, for a jump that reached a function's entry or came from a PLT stub. It is a tail call only if
    // the stack pointer is the top frame's. The site is the end of the last jump outside a PLT, and is stale when
    // this jump completes a call to a stub.
    TRACE_JUMP,
    // The rest are a struct trace_mark.
    TRACE_RETURN,   // payload: its target; with the stack pointer as it was at the function's entry
    TRACE_RESOLVER, // entering the lazy resolver, which ends at the next TRACE_JUMP with a higher stack pointer
    TRACE_SWITCH,   // after a STACK_LOADED instruction: longjmp, an exception's landing, or another stack
    TRACE_END = 7,  // only trace_drain() writes it, after the last event
};

enum { TRACE_EVENT_BITS = 3 };

struct trace_mark {
    uint64_t head, stack_pointer;
    uint64_t instructions; // thread_instructions() at that moment
};

struct trace_transfer {
    struct trace_mark mark;
    uint64_t site;
};

struct block_access {
    uint16_t size;
    uint8_t kind;        // enum access_kind
    uint8_t instruction; // index in the block
};

// Accesses whose addresses are a constant distance apart may share a word of the event, and a constant one needs none.
struct access_address {
    uint64_t offset; // added to the word
    uint8_t word;    // counting from 1, or 0 for none; each is first used after the one before it
};

// A translated block, for the tools that count. It lives until the observers have seen it dropped. A gather
// has an access for each lane.
struct block_profile {
    uint64_t address;
    uint64_t *executions; // without probes.accesses, translated code counts here; with it, each observer does
    void *tool_data;      // NULL at first; for the observer that has `replay`
    uint8_t instruction_count, access_count;
    uint8_t last_flow;      // enum flow
    bool is_repetition;     // a piece of a repeated string instruction's data: accesses, but no instruction or fetch
    const uint8_t *lengths; // of each instruction
    const struct block_access *accesses;
    const struct access_address *addresses; // NULL if each access has its own word
};

static inline enum trace_event trace_kind(uint64_t head)
{
    return head & ((1 << TRACE_EVENT_BITS) - 1);
}

static inline uint64_t trace_payload(uint64_t head)
{
    return head >> TRACE_EVENT_BITS;
}

static inline uint64_t trace_block_head(const struct block_profile *block)
{
    return (uint64_t)block << TRACE_EVENT_BITS | TRACE_BLOCK;
}

static inline struct block_profile *trace_block_of(uint64_t head)
{
    return (struct block_profile *)trace_payload(head);
}

static inline unsigned block_address_words(const struct block_profile *block)
{
    unsigned count = block->addresses ? 0 : block->access_count;
    for (unsigned i = 0; block->addresses && i < block->access_count; i++)
        count = max_u64(count, block->addresses[i].word);
    return count;
}

// Hook or host context, on the thread itself or with the world stopped. Replays the events from trace_start to
// trace_next and empties the buffer. Translated code calls it when trace_next passes trace_limit.
void trace_drain(struct thread *thread);
