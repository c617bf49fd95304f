// A guest thread, which is a host thread with a private code cache.
//
// Runtime code runs in one of three contexts, and each function that can be called from the first two says so:
//   lean  Called from translated code, with only the general registers and flags saved in thread->registers. The
//         vector registers and the thread pointer are still the guest's, so the code is built without vector
//         instructions (see lean.h) and reaches libc only between host_enter() and host_leave().
//   hook  At the entry of a guest function, where the ABI lets it clobber the vector registers. Ordinary C, but
//         for HOOK_SPARES_LIBC.
//   host  In the dispatcher, with everything saved. Ordinary C.
#pragma once

#include "runtime/core/instruction.h"

// Whose code a thread is running. It is part of a block's key, so the same code has a translation for each.
enum mode {
    MODE_PROGRAM,
    MODE_UNCHECKED, // inside a routine whose accesses a hook has checked as a whole: counted, but not checked
    MODE_BINDING,   // inside an MPI language binding: as MODE_LIBRARY, but redirects apply
    MODE_LIBRARY,   // inside MPI: neither checked nor counted, and stores only make bytes defined
    MODE_COUNT,
};

struct thread {
    struct registers registers;
    struct taint_mask taint; // registers that may hold undefined bits
    uint32_t mode;           // enum mode; current in hook and host context

    uint64_t instructions; // counted so far, the whole of the running block included
    uint64_t *trace_next;  // see trace.h
    uint64_t *trace_start;
    uint64_t *trace_limit;

    uint32_t number; // 1 for the first thread, then counting up, as findings show it
    int tid;
    bool lacks_libc;                // in a hook that still has the guest's thread pointer
    uint64_t stack_low, stack_high; // the stack that it started on, as far as the mappings tell

    // Each part's own state, which its thread_started callback makes.
    struct call_stacks *call_stacks;
    struct memcheck_thread *memcheck;
    struct register_shadow *register_shadow;
    struct callgraph_thread *callgraph;
    struct cache_thread *cache;
    struct mpi_thread *mpi;
    struct debugged_thread *debugged;

    struct thread *next;
    struct engine *engine; // the translator's own state
};

// Hook and host context. NULL on a thread that runs no guest code.
struct thread *thread_current(void);

// Lean context may call ordinary C between these two. They nest, and do nothing in hook or host context.
void host_enter(struct thread *thread);
void host_leave(struct thread *thread);

// Host context, holding no lock. Until world_resume(), every other thread is between blocks or in a system call,
// with exact registers, and the list from world_threads() is stable. Calls nest.
void world_stop(void);
void world_resume(void);
struct thread *world_threads(void);

// For a thread that runs no guest code, with the world stopped: runs `work`, whose faults count as those of `stopped`.
void signals_borrow_thread(struct thread *stopped, void (*work)(struct thread *stopped));

// Visits the live threads without stopping them, so `visit` may read only what does not change.
void threads_visit(void (*visit)(struct thread *thread, void *context), void *context);

// Hook or host context: the thread continues in `mode` until the matching mode_leave().
void mode_enter(struct thread *thread, enum mode mode);
void mode_leave(struct thread *thread);

static inline bool mode_is_mpi(enum mode mode)
{
    return mode == MODE_BINDING || mode == MODE_LIBRARY;
}

static inline uint64_t thread_stack_pointer(const struct thread *thread)
{
    return thread->registers.gpr[ARCH_STACK_POINTER];
}

// Whether the address is on the stack that the thread started on and is using, below all that a function may read
// without having written it. A red zone deeper than the smallest is marked afresh by each function, and so counts only
// for stores.
static inline bool thread_is_below_stack_pointer(const struct thread *thread, uint64_t address)
{
    enum { SMALLEST_RED_ZONE = 128 };
    uint64_t stack_pointer = thread_stack_pointer(thread);
    return address >= thread->stack_low && address + SMALLEST_RED_ZONE < stack_pointer &&
           stack_pointer <= thread->stack_high;
}

void thread_switch_libc(struct thread *thread);
// See HOOK_SPARES_LIBC. Anywhere else it does nothing.
static inline void thread_need_libc(struct thread *thread)
{
    if (thread->lacks_libc)
        thread_switch_libc(thread);
}
