// The ppc64le shapes of the types that runtime/core/port.h leaves to each architecture.
#pragma once

#include <elf.h>
#include <stdint.h>

#include "arch_instruction.h"

#define ARCH_NAME "ppc64le"
#define ARCH_ELF_MACHINE EM_PPC64
#define ARCH_MAP_LOW 0 // the mmap flag that asks for the lowest 2 GiB, or 0

// The registers to which the ABI gives a role.
enum gpr { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, R13, R14, R15, R16, R17, R31 = 31 };

enum {
    ARCH_GPR_COUNT = 32,
    ARCH_STACK_POINTER = R1,
    ARCH_FRAME_POINTER = 31,
    ARCH_DWARF_STACK_POINTER = 1, // their numbers in unwind tables
    ARCH_DWARF_FRAME_POINTER = 31,
    ARCH_RESULT_REGISTER = R3,
    ARCH_RED_ZONE = 288,
    ARCH_FLOAT_TAKES_ARGUMENT_REGISTER = 1, // whether a floating-point argument also uses up a general register
    ARCH_LARGEST_RESULT_IN_REGISTERS = 16,  // a larger structure is returned through a pointer in the first argument
    ARCH_CLONE_TLS = 3,                     // which arguments of clone these are
    ARCH_CLONE_CHILD_TID = 4,
    ARCH_CALL_PUSH = 0, // how far a call lowers the stack pointer
    ARCH_INSTRUCTION_COUNTERS = 1,
    ARCH_MAX_INSTRUCTION_LENGTH = 8,
    // Words of a thread's taint mask. The translator only tests them; tools/memcheck gives the bits their meaning.
    ARCH_TAINT_WORDS = 4,
};

// Where arguments lie at a function's entry and at a system call.
#define ARCH_ARGUMENT_REGISTERS R3, R4, R5, R6, R7, R8, R9, R10
#define ARCH_SYSCALL_REGISTERS R3, R4, R5, R6, R7, R8

// The guest's state while the runtime runs. Vector and floating-point state is in the thread's extended area.
struct registers {
    union {
        uint64_t gpr[ARCH_GPR_COUNT];
        struct {
            uint64_t below_thread_pointer[R13];
            uint64_t thread_pointer; // always current, since translated code keeps r13 for itself
        };
    };
    uint64_t cr, xer, lr, ctr;
    uint64_t pc;
};

// The processor's counter of time, and the kernel's name for it as a clock source.
#define ARCH_CLOCK_SOURCE "timebase"
static inline uint64_t arch_ticks(void)
{
    return __builtin_ppc_get_timebase();
}
