// What the core asks about the code in a module's file. On amd64 a function has one entry, and all stubs are in the
// PLT.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/core/instruction.h"

struct module;
struct symbol;
struct thread;

// Whether the linker made the code that starts there, outside the sections of the PLT, to pass a call on.
static inline bool arch_is_stub(const struct module *module, uint64_t address)
{
    (void)module;
    (void)address;
    return false;
}

// The address that stands for the function that a call to `entry` enters; 0 if it is no function of its own.
static inline uint64_t arch_function_entered(const struct module *module, uint64_t entry)
{
    (void)module;
    return entry;
}

// The other address at which the function at `start` may be called, or `start` if there is none.
static inline uint64_t arch_second_entry(const struct module *module, uint64_t start)
{
    (void)module;
    return start;
}

// Visits the routines that an IFUNC resolver chooses from, where its library also calls them directly.
static inline void arch_visit_ifunc_choices(const struct module *module, const struct symbol *resolver,
                                            void (*visit)(uint64_t routine, void *context), void *context)
{
    (void)module, (void)resolver, (void)visit, (void)context;
}

// The index among ARCH_SYSCALL_REGISTERS of the one that held an argument of the thread's system call.
static inline unsigned arch_syscall_argument_place(const struct thread *thread, unsigned index)
{
    (void)thread;
    return index;
}

// Whether a branch, call or return may go on to the next instruction instead.
static inline bool arch_is_conditional(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH;
}

// Whether string routines may use it to test bytes, other than by moving a vector to a general register.
static inline bool arch_may_test_bytes(const struct instruction *instruction)
{
    (void)instruction;
    return false;
}

// The start of the routine that may hold `pc`, if it is a string routine in assembly with no IFUNC in a static link;
// or 0.
static inline uint64_t arch_lone_string_routine_at(const struct module *module, uint64_t pc)
{
    (void)module, (void)pc;
    return 0;
}
