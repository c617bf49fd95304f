// The amd64 shapes of the types that runtime/core/port.h leaves to each architecture.
#pragma once

#include <Zydis/Zydis.h>
#include <elf.h>
#include <stdint.h>

#define ARCH_NAME "amd64"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_MAP_LOW MAP_32BIT // the mmap flag that asks for the lowest 2 GiB, or 0

// In the hardware's order.
enum gpr { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

enum {
    ARCH_GPR_COUNT = 16,
    ARCH_STACK_POINTER = RSP,
    ARCH_FRAME_POINTER = RBP,
    ARCH_DWARF_STACK_POINTER = 7, // their numbers in unwind tables
    ARCH_DWARF_FRAME_POINTER = 6,
    ARCH_RESULT_REGISTER = RAX,
    ARCH_RED_ZONE = 128,
    ARCH_FLOAT_TAKES_ARGUMENT_REGISTER = 0, // whether a floating-point argument also uses up a general register
    ARCH_LARGEST_RESULT_IN_REGISTERS = 16,  // a larger structure is returned through a pointer in the first argument
    ARCH_CLONE_CHILD_TID = 3,               // which arguments of clone these are
    ARCH_CLONE_TLS = 4,
    ARCH_CALL_PUSH = 8, // how far a call lowers the stack pointer
    ARCH_INSTRUCTION_COUNTERS = 4,
    ARCH_MAX_INSTRUCTION_LENGTH = 15,
    // Words of a thread's taint mask. The translator only tests them; tools/memcheck gives the bits their meaning.
    ARCH_TAINT_WORDS = 3,
};

// Where arguments lie at a function's entry and at a system call.
#define ARCH_ARGUMENT_REGISTERS RDI, RSI, RDX, RCX, R8, R9
#define ARCH_SYSCALL_REGISTERS RDI, RSI, RDX, R10, R8, R9

// The guest's state while the runtime runs. Vector and floating-point state is in the thread's extended area.
struct registers {
    uint64_t gpr[ARCH_GPR_COUNT];
    uint64_t flags;
    uint64_t pc;
    uint64_t thread_pointer; // the %fs base
    uint64_t gs_base;        // the guest's own, while the register may hold SHADOW_OFFSET
};

struct arch_instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

// The processor's counter of time, and the kernel's name for it as a clock source.
#define ARCH_CLOCK_SOURCE "tsc"
static inline uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}
