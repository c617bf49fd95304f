// The translator's state for one thread: its code cache, and what translated code and the dispatcher share.
// Private to runtime/core and runtime/arch.
//
// A thread's cache is written only by that thread, or by another while the world is stopped. Everything that
// translated code addresses lies in one mapping with the code, so that it can be reached without a register.
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>

#include "arch_engine.h"
#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "runtime/core/code_block.h"
#include "runtime/core/modes.h"
#include "runtime/core/probes.h"

// The translation of one destination.
struct fragment {
    struct destination destination;
    bool needs_flags; // the guest's flags are live on entry
    bool is_dead;
    uint16_t before, after; // the guest bytes that it was made from, around the destination
    uint8_t *code;
    union {
        uint8_t *landing;         // of an ENTRY_CALL_SITE: where the processor predicts that the call returns
        struct code_block *block; // otherwise; NULL for a prefix, a hook or a gate
    };
    struct fragment *next_on_page;
};

static inline uint64_t fragment_start(const struct fragment *fragment)
{
    return fragment->destination.pc - fragment->before;
}

static inline uint64_t fragment_end(const struct fragment *fragment)
{
    return fragment->destination.pc + fragment->after;
}

enum exit_reason {
    EXIT_LINK,    // to a destination that had no translation
    EXIT_LOOKUP,  // an indirect target is not in the lookup table
    EXIT_PRECISE, // to a block's precise version, which had no translation
    EXIT_SYSCALL,
    EXIT_CLIENT_REQUEST,
    EXIT_EMULATE,
    EXIT_STALE,     // the block's guest code has changed
    EXIT_HOOK,      // a hook wants more than translated code can do
    EXIT_INTERRUPT, // to engine->interrupted, with exact registers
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

enum { MODE_STACK_DEPTH = 64, LOOKUP_TABLE_SIZE = 1 << 16, SIGNAL_STACK_SIZE = 1 << 16 };
// A trace of calls stays in the first-level cache. One of accesses is longer, since each replay has much to reload.
enum { SHORT_TRACE_SIZE = 1 << 13, LONG_TRACE_SIZE = 1 << 18 };

// What a walk of the guest's stack starts from.
struct stack_position {
    uint64_t pc, stack_pointer, frame_pointer, return_address;
};

struct caught_signal {
    siginfo_t info; // si_signo is 0 when there is none
    struct arch_fault fault;
};

struct engine {
    struct arch_engine arch;
    uint8_t *base; // of the mapping, whose first page is the poll page
    size_t size;
    uint64_t host_stack, host_thread_pointer;
    uint64_t jump_site;
    uint32_t exit_offset;
    uint32_t lookup_key;
    uint8_t *resume;
    uint8_t hook_action; // what the last hook answered...
    uint8_t hook_route;  // ...and what translated code does about it
    unsigned host_depth;
    bool in_hook;
    void **recovery; // of guest_try()

    struct mode_state modes;
    struct {
        uint64_t exit_stack_pointer;
        uint32_t mode;
    } mode_stack[MODE_STACK_DEPTH];
    struct stack_position mpi_call; // where the program last entered MPI
    struct awaited_return {
        uint64_t address, stack_pointer;
        void (*returned)(struct thread *thread, void *data);
        void *data;
    } awaited_returns[8];
    unsigned awaited_count;

    uint64_t *trace;
    uint8_t **lookup_table;
    uint8_t *lookup_miss; // what its empty slots hold
    uint8_t *pause_page;  // like the poll page, for blocks that pause: see struct block_source
    struct area data, hot, cold;
    uint8_t *last_entry; // the latest place in `hot` that anything may jump to
    struct map fragments, pages;
    VECTOR(struct code_block *) blocks; // in order of their code
    struct arena arena;
    size_t block_budget;    // see cache_should_empty()
    uint64_t *once_dropped; // a bit for each hash of a block that was dropped for that reason; NULL before the first
    struct settling {
        size_t blocks;
        uint64_t instructions;
        bool is_over;
    } settling;       // see caches_tidy()
    bool has_settled; // since cache_should_empty() last asked
    struct block_source *source;
    bool wants_flush;
    bool is_idle; // kept, with its translations, for a later thread

    atomic_bool at_rest, poll_armed;
    struct destination interrupted;
    volatile bool in_syscall, is_kicked;
    struct caught_signal pending, fault;
    uint64_t signal_mask, suspended_mask, held_signals;
    bool is_suspended;
    stack_t guest_signal_stack;
    uint8_t *signal_stack;
    struct guest_action *actions; // the process's, except in the child of a vfork

    uint64_t syscall_end; // just past the instruction of the system call in hand
    uint64_t clear_tid, robust_list;
    bool is_vfork_child;
    jmp_buf *thread_exit;
    struct thread *thread;
    struct engine *next, *next_idle;
};

static inline struct fragment *fragment_find(const struct engine *engine, struct destination destination)
{
    struct fragment *fragment = map_get_pointer(&engine->fragments, fragment_key(destination));
    return fragment && fragment->destination.pc == destination.pc ? fragment : NULL;
}

// ---- code_cache.c

// A thread with an empty or reused cache, not yet in the list of threads; NULL without memory.
struct thread *engine_acquire(void);
void engine_release(struct thread *thread);
// In the child of a fork, for a thread that did not come along: its counts and its trace are not this process's.
void engine_abandon(struct thread *thread);

struct fragment *fragment_add(struct engine *engine, struct destination destination, uint8_t *code, uint64_t start,
                              uint64_t end);
void fragment_kill(struct engine *engine, struct fragment *fragment);
// Zeroed memory that translated code can address.
void *cache_data(struct engine *engine, size_t size);
// Whether there is room for any one translation and the precise versions that may follow before the next poll.
bool cache_has_room(const struct engine *engine);
// Most blocks belong to start-up and never run again, so a cache that has reached its budget is emptied. If they turn
// out to be the ones that were dropped before, the budget doubles instead. A thread that has just settled has a smaller
// budget, since the program's data is about to need the room. After a yes, call cache_flush().
bool cache_should_empty(struct engine *engine);
void cache_flush(struct engine *engine);
// With the world stopped for good and every cache harvested: frees them all, to make room for the tools' last work.
void caches_discard(void);
// With the world stopped: drops every thread's translations of those guest bytes. Returns false if there were none.
bool cache_invalidate(uint64_t start, uint64_t end);
// The block whose code holds the address, or NULL. Safe in a signal handler that interrupted translated code.
struct code_block *cache_block_at(const struct engine *engine, const uint8_t *address);

// Makes the thread leave for the dispatcher at its next poll. Any thread, and signal handlers.
void poll_arm(struct engine *engine);
void poll_disarm(struct engine *engine);

// ---- dispatch.c

// Host context. Deals with an exit, and leaves the registers and engine->resume ready to go on.
void dispatch(struct thread *thread, const struct exit *exit);
