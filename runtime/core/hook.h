// Runtime code that runs when the guest reaches a function, and redirects from one guest function to another.
// Register either from a module_loaded callback or on a new address, before the code has run. They end when their
// module is unloaded. Hook and host context.
#pragma once

#include "runtime/core/thread.h"

enum hook_action {
    HOOK_RUN,           // run the function
    HOOK_RUN_UNCHECKED, // run it in MODE_UNCHECKED until it returns
    HOOK_RETURN,        // return to its caller, with the result that hook_set_result() gave
    HOOK_JUMP,          // continue at thread->registers.pc: slow, by way of the dispatcher
    HOOK_AGAIN_IN_HOST, // call the hook again in host context, where it may stop the world: slow
};

// Runs in hook context with thread->registers.pc at the hooked address. The function's frame is in the trace by
// then. It may change general registers and call mode_enter() or mode_leave().
typedef enum hook_action (*hook_function)(struct thread *thread, void *data);

enum {
    HOOK_IN_PROGRAM = 1 << MODE_PROGRAM,
    HOOK_IN_ALL_MODES = (1 << MODE_COUNT) - 1,
    // Switching the thread pointer there and back can cost as much as a malloc. So this hook starts with the guest's,
    // and calls thread_need_libc() before it uses a thread-local variable or any of libc but the plain string
    // functions. Lean code, trace_drain() and the capture of stacks see to that themselves.
    HOOK_SPARES_LIBC = 1 << MODE_COUNT,
};

// `modes` has a bit for each mode in which the hook runs, and may have HOOK_SPARES_LIBC.
void hook_add(uint64_t address, unsigned modes, hook_function function, void *data);
// Whether a hook, a redirect or an alias is registered there.
bool hook_exists(uint64_t address);

// A new guest address that stands for the function at `target`: a hook on it catches only the callers that were
// given it, HOOK_RUN continues at `target`, and profiles see `target`. With a `target` of 0 the hook must not
// run it, and profiles see nothing.
uint64_t hook_new_address(uint64_t target);

// Hooks what an IFUNC resolves to. The resolver then answers with an address from hook_new_address(), so two
// functions that share an implementation keep their own hooks. `function` may be NULL, to record only the name.
void hook_add_ifunc(uint64_t resolver, const char *name, unsigned modes, hook_function function, void *data);

// In MODE_PROGRAM and MODE_BINDING, reaching `from` runs `to` in MODE_LIBRARY until it returns.
void hook_redirect(uint64_t from, uint64_t to);

// Calls of the function at `address` count as calls of the one at `function`.
void hook_alias(uint64_t address, uint64_t function);

// From a hook that then answers HOOK_RUN: `returned` runs in hook context when the function returns an integer or a
// pointer, which it may change. The function must not throw.
void hook_on_return(struct thread *thread, void (*returned)(struct thread *thread, void *data), void *data);

bool hook_is_in_host_context(const struct thread *thread);

uint64_t hook_stack_argument(const struct thread *thread, unsigned index);
// The integer or pointer argument `index` (from 0), in a register or on the stack.
static inline uint64_t hook_argument(const struct thread *thread, unsigned index)
{
    static const uint8_t registers[] = {ARCH_ARGUMENT_REGISTERS};
    return index < COUNT_OF(registers) ? thread->registers.gpr[registers[index]] : hook_stack_argument(thread, index);
}

// Only for arguments in registers.
void hook_set_argument(struct thread *thread, unsigned index, uint64_t value);

static inline void hook_set_result(struct thread *thread, uint64_t value)
{
    thread->registers.gpr[ARCH_RESULT_REGISTER] = value;
}
