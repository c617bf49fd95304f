// The translator's state for one thread. It is private to the core, the ports and the debugger.
//
// The thread, its engine and its code cache lie in one mapping, so that translated code can address them all without a
// register.
#pragma once

#include <setjmp.h>
#include <stdatomic.h>

#include "runtime/core/code_cache.h"
#include "runtime/core/exit.h"
#include "runtime/core/instrumenter.h"
#include "runtime/core/modes.h"
#include "runtime/core/probes.h"
#include "runtime/core/signal_state.h"

// A trace of calls stays in the first-level cache. One of accesses is longer, since each replay has much to reload.
enum { SHORT_TRACE_SIZE = 1 << 13, LONG_TRACE_SIZE = 1 << 18 };

// What the runtime's own C code runs with.
struct host_state {
    uint64_t stack, thread_pointer;
    unsigned depth;  // of host_enter()
    void **recovery; // of guest_try()
};

struct hook_state {
    uint8_t action; // what the last hook answered...
    uint8_t route;  // ...and what translated code does about it
    bool is_running;
    unsigned awaited_count;
    struct awaited_return {
        uint64_t address, stack_pointer;
        void (*returned)(struct thread *thread, void *data);
        void *data;
    } awaited_returns[8];
};

// How other threads bring this one to a stop: see world.c.
struct safepoint {
    atomic_bool at_rest, poll_armed;
};

// The guest thread as the kernel knows it.
struct task_state {
    volatile bool in_syscall, is_kicked;
    bool is_vfork_child;
    uint64_t syscall_end; // just past the instruction of the system call in hand
    uint64_t clear_tid, robust_list;
    jmp_buf *thread_exit;
};

struct engine {
    struct arch_engine arch;
    struct host_state host;
    struct transfer_state transfer;
    struct mode_state modes;
    struct safepoint safepoint;
    struct hook_state hooks;
    struct mode_stack mode_stack;
    struct code_cache cache;
    struct cache_budget budget;
    struct early_exit early_exit; // its block is NULL once the instrumenters have heard of it
    struct signal_state signals;
    struct task_state task;

    struct thread *thread;
    uint64_t *trace;
    struct block_source *source; // of the block that is being translated
    bool stops_everywhere;       // its translations do, because the guest steps itself: see arch_step()
    bool is_idle;                // kept, with its translations, for a later thread
    struct engine *next, *next_idle;
};

static inline struct fragment *fragment_find(const struct engine *engine, struct destination destination)
{
    struct fragment *fragment = map_get_pointer(&engine->cache.fragments, fragment_key(destination));
    return fragment && fragment->destination.pc == destination.pc ? fragment : NULL;
}

// ---- code_cache.c

// A thread with an empty or reused cache, not yet in the list of threads; NULL without memory.
struct thread *engine_acquire(void);
void engine_release(struct thread *thread);
// All that were ever made follow by `next`. Any thread.
struct engine *engines_first(void);
// In the child of a fork, for a thread that did not come along: its counts and its trace are not this process's.
void engine_abandon(struct thread *thread);

// Makes the thread leave for the dispatcher at its next poll. Any thread, and signal handlers.
void poll_arm(struct engine *engine);
void poll_disarm(struct engine *engine);
