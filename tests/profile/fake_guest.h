// Stands in for the core and for translated code: one thread whose trace the tests write, in one module whose
// functions are numbered from 1.
#pragma once

#include "runtime/core/call_stack.h"
#include "runtime/core/trace.h"

enum { FUNCTION_SIZE = 0x100, STACK_TOP = 0x70000000, STACK_SIZE = 0x8000000 };

extern struct thread guest;
extern struct module guest_module;

static inline uint64_t entry_of(unsigned function)
{
    return function ? 0x100000 + (uint64_t)function * FUNCTION_SIZE : 0;
}

static inline unsigned function_of(uint64_t address)
{
    return address ? (code_ref_offset(address) - 0x100000) / FUNCTION_SIZE : 0;
}

// The return address of the calls that a function makes.
static inline uint64_t site_in(unsigned function)
{
    return entry_of(function) + FUNCTION_SIZE / 2;
}

// Starts call_stack_tool, with the thread in function 1 at STACK_TOP.
void guest_start(void);

void guest_call(unsigned caller, unsigned callee, uint64_t stack_pointer);
void guest_jump(unsigned from, unsigned to, uint64_t stack_pointer);
void guest_return(uint64_t target, uint64_t stack_pointer);
void guest_long_jump(unsigned to, uint64_t stack_pointer);
void guest_mark(enum trace_event event, uint64_t stack_pointer);
