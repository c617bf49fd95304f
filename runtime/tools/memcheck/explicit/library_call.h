// Follows a thread into an allocator's library, and from there into the program's callbacks. Hook context.
#pragma once

#include "runtime/tools/memcheck/explicit/blocks.h"
#include "runtime/tools/memcheck/explicit/explicit.h"

// Bytes of a block, from its start, that have the same undefined bits.
struct undefined_run {
    uint64_t offset, size;
    origin_id origin;
    uint8_t bits;
};

struct library_call {
    uint64_t stack_pointer; // at its entry
    bool is_callback;       // it is the program's code that runs
    // Runs when the function returns, and may change its result. It may be NULL.
    void (*returned)(struct thread *thread, struct library_call *call);

    // The rest is for `returned`.
    const struct hooked_entry *entry;
    heap_key heap;
    uint64_t address, size, place;

    // Of a call that allocates or resizes.
    struct allocator_call caller;
    struct explicit_block made, old;
    bool zeroed;
    VECTOR(struct undefined_run) old_undefined;
};

// At a function's entry. Returns a zeroed record, which lasts until the function returns; or NULL if too many calls are
// nested. The function must not throw.
struct library_call *library_call_enter(struct thread *thread);
// NULL if the thread is in none.
const struct library_call *library_call_innermost(const struct thread *thread);
// At a function's entry: whether an allocator's library has called it.
bool library_is_caller(struct thread *thread);

// The heap that serves the thread's calls that name none. It is 0 for the checked heap.
heap_key *default_heap_of(const struct thread *thread);
// The module of a jemalloc whose own arenas take memory from the program, so that it must serve every call; or 0.
extern uint32_t library_with_lent_default;

// ---- callbacks.c

enum callback_role {
    CALLBACK_OTHER,
    CALLBACK_PURGES,       // its second and third arguments are memory that it may overwrite
    CALLBACK_TAKES_BACK,   // likewise, and the memory is the program's again
    CALLBACK_MAY_TAKE,     // likewise, unless it returns true
    CALLBACK_LENDS_EXTENT, // jemalloc's `alloc` hook
    CALLBACK_LENDS_RAW,    // TBB's pAlloc
    CALLBACK_VISITS,       // mimalloc's visitor of blocks
};

// Hooks a function of the program's that the library of `entry` will call. A function that is hooked already keeps its
// role. False if that takes host context, which the thread is not in.
bool callback_watch(struct thread *thread, const struct hooked_entry *entry, uint64_t function,
                    enum callback_role role);

// ---- heaps.c

// At the entry of a function that frees all of the heap's blocks; and with `ends`, the heap too.
void heap_release_all(struct thread *thread, heap_key heap, bool ends);

// ---- mallctl.c

enum hook_action mallctl_entered(struct thread *thread, const struct hooked_entry *entry);
