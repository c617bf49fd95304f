// What the core asks about the code in a module's file. Hook and host context.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct instruction;
struct module;
struct symbol;
struct thread;

// Whether the linker made the code that starts there, outside the sections of the PLT, to pass a call on.
bool arch_is_stub(const struct module *module, uint64_t address);
// The address that stands for the function that a call to `entry` enters; 0 if it is no function of its own.
uint64_t arch_function_entered(const struct module *module, uint64_t entry);
// The other address at which the function at `start` may be called, or `start` if there is none.
uint64_t arch_second_entry(const struct module *module, uint64_t start);
// Visits the routines that an IFUNC resolver chooses from, where its library also calls them directly.
void arch_visit_ifunc_choices(const struct module *module, const struct symbol *resolver,
                              void (*visit)(uint64_t routine, void *context), void *context);

// The index among ARCH_SYSCALL_REGISTERS of the one that held an argument of the thread's system call.
unsigned arch_syscall_argument_place(const struct thread *thread, unsigned index);

// Whether a branch, call or return may go on to the next instruction instead.
bool arch_is_conditional(const struct instruction *instruction);
// Whether string routines may use it to test bytes, other than by moving a vector to a general register.
bool arch_may_test_bytes(const struct instruction *instruction);
// The start of the routine that may hold `pc`, if it is a string routine in assembly with no IFUNC in a static link;
// or 0.
uint64_t arch_lone_string_routine_at(const struct module *module, uint64_t pc);
