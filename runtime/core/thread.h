// A guest thread, which is a host thread with a private code cache.
//
// Runtime code runs in one of three contexts, and each function that can be called from the first two says so:
//   lean  Called from translated code, with only the general registers and flags saved in thread->registers. The
//         vector registers and the thread pointer are still the guest's, so the code is built without vector
//         instructions (see lean.h) and reaches libc only between host_enter() and host_leave().
//   hook  At the entry of a guest function, where the ABI lets it clobber the vector registers. Ordinary C, but
//         for HOOK_SPARES_LIBC.
//   host  In the dispatcher, with everything saved. Ordinary C.
// The debug build checks this: see rules.h.
#pragma once

#include "runtime/core/instruction.h"

// Whose code a thread is running. It is part of a block's key, so the same code has a translation for each.
enum mode {
    MODE_PROGRAM,
    MODE_UNCHECKED, // inside a routine whose accesses a hook has checked as a whole: counted, but not checked
    MODE_BINDING,   // inside an MPI language binding: as MODE_LIBRARY, but redirects apply
    MODE_LIBRARY,   // inside MPI or a GPU's driver: neither checked nor counted; stores only make bytes defined
    MODE_COUNT,
};

enum { THREAD_STATES_SIZE = 20 << 10 };

struct thread {
    struct registers registers;
    struct taint_mask taint; // registers that a tool tracks, such as those with undefined bits
    uint32_t mode;           // enum mode; current in hook and host context

    // See thread_instructions(). With one counter, each block would wait for the one before it to have stored its sum.
    uint64_t instruction_counters[ARCH_INSTRUCTION_COUNTERS];
    uint64_t *trace_next; // see trace.h
    uint64_t *trace_start;
    uint64_t *trace_limit;

    uint32_t number; // 1 for the first thread, then counting up, as findings show it
    int tid;
    bool lacks_libc;                // in a hook that still has the guest's thread pointer
    uint64_t stack_low, stack_high; // the stack that it started on, as far as the mappings tell

    struct thread *next;
    struct engine *engine; // the translator's own state

    _Alignas(64) uint8_t states[THREAD_STATES_SIZE]; // see THREAD_STATE
};

// State that a tool keeps for each thread. `THREAD_STATE(struct tally, tally_of);` in a header declares
// `struct tally *tally_of(const struct thread *)`, which any context may call, and DEFINE_THREAD_STATE with the same
// arguments registers it in one source file. The state is zero when a thread starts. It lies inside the thread, at an
// address that stays the same for as long as the thread's translations do, so translated code may address it.
#define THREAD_STATE(type, accessor)                                                                                   \
    extern uint32_t accessor##_offset;                                                                                 \
    static inline typeof(type) *accessor(const struct thread *thread)                                                  \
    {                                                                                                                  \
        return (typeof(type) *)((uintptr_t)thread + accessor##_offset);                                                \
    }                                                                                                                  \
    struct thread

#define DEFINE_THREAD_STATE(type, accessor)                                                                            \
    static __attribute__((constructor)) void reserve_##accessor(void)                                                  \
    {                                                                                                                  \
        accessor##_offset = thread_state_reserve(sizeof(type), _Alignof(type));                                        \
    }                                                                                                                  \
    uint32_t accessor##_offset

// Before any thread exists. Returns an offset from the start of struct thread.
uint32_t thread_state_reserve(size_t size, size_t alignment);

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

// During the signal_entered event: the address of the instruction that the handler interrupts.
uint64_t thread_interrupted_pc(const struct thread *thread);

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

static inline bool thread_is_tainted(const struct thread *thread)
{
    uint32_t any = 0;
    for (unsigned word = 0; word < ARCH_TAINT_WORDS; word++)
        any |= thread->taint.words[word];
    return any;
}

// Counted so far, the whole of the running block included. Another thread may ask, and gets a recent number.
static inline uint64_t thread_instructions(const struct thread *thread)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < ARCH_INSTRUCTION_COUNTERS; i++)
        sum += __atomic_load_n(&thread->instruction_counters[i], __ATOMIC_RELAXED);
    return sum;
}

static inline void thread_add_instructions(struct thread *thread, int64_t count)
{
    thread->instruction_counters[0] += count;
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
