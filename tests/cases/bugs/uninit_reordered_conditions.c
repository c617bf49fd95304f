// build: gcc -O1 -g
// Compilers test the operands of && and || in either order. A jump on an unwritten value is harmless if the written
// operand then undoes it, whichever way it went; and is reported if not.
#include <stdlib.h>
#include <valgrind/memcheck.h>

static volatile int hits;

// The text finds the unwritten value in %0, and the written ones in %1 and %2. It jumps to 9 to skip the body.
#define GUARD(garbage, written, text)                                                          \
    do {                                                                                       \
        long value = (garbage);                                                                \
        VALGRIND_MAKE_MEM_UNDEFINED(&value, sizeof value);                                     \
        __asm__ volatile(text "; 8: incl %3; 9:"                                               \
                         :                                                                     \
                         : "r"(value), "r"((long)(written)), "x"((double)(written)), "m"(hits) \
                         : "rax", "r10", "xmm7", "cc");                                        \
    } while (0)
#define BOTH "test %0, %0; jz 9f; test %1, %1; jz 9f"
// The block of the first jump does not use that register, and so borrows it.
#define IN_R10 "mov %1, %%r10; test %1, %1; jns 1f; 1: cmpl $0, %3; test %0, %0; jz 9f; test %%r10, %%r10; jz 9f"

int main(void)
{
    for (int garbage = 0; garbage < 2; garbage++) {
        GUARD(garbage, 0, BOTH);
        GUARD(garbage, 1, "test %0, %0; jnz 8f; cmp $1, %1; jne 9f");
        GUARD(garbage, 5, "cmp $0, %0; jg 1f; jmp 9f; 1: lea -3(%1), %%eax; and $4, %%eax; jz 9f");
        GUARD(garbage, 4, BOTH "; bt $1, %1; jnc 9f");
        GUARD(garbage, -1, "pxor %%xmm7, %%xmm7; test %0, %0; jz 9f; comisd %%xmm7, %2; jbe 9f");
        GUARD(garbage, 0, IN_R10);
        GUARD(garbage, 1, IN_R10);                                            // BUG: UninitCondition
        GUARD(garbage, 1, BOTH);                                              // BUG: UninitCondition
        GUARD(garbage, 0, "test %0, %0; jz 9f; cmp %0, %1; jg 9f");           // BUG: UninitCondition
        GUARD(garbage, 0, "test %0, %0; jz 9f; incl %3; test %1, %1; jz 9f"); // BUG: UninitCondition
        GUARD(garbage, 0, "test %0, %0; jz 9f; mov $1, %%eax; jmp 9f");       // BUG: UninitCondition
    }
    return 0;
}
