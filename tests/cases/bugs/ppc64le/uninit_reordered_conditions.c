// build: gcc -O1 -g
// instead of: uninit_reordered_conditions.c
// Compilers test the operands of && and || in either order. A branch on an unwritten value is harmless if the written
// operand then undoes it, whichever way it went; and is reported if not.
#include <stdlib.h>
#include <valgrind/memcheck.h>

static volatile int hits;

// The text finds the unwritten value in %0, and the written one in %1. It branches to 9 to skip the body.
#define GUARD(garbage, written, text)                                   \
    do {                                                                \
        long value = (garbage);                                         \
        VALGRIND_MAKE_MEM_UNDEFINED(&value, sizeof value);              \
        __asm__ volatile(text "; 8: stw %1,0(%2); 9:"                   \
                         :                                              \
                         : "r"(value), "b"((long)(written)), "b"(&hits) \
                         : "r9", "cr0", "cr1", "memory");               \
    } while (0)
#define BOTH "cmpdi %0,0; beq 9f; cmpdi %1,0; beq 9f"

int main(void)
{
    for (int garbage = 0; garbage < 2; garbage++) {
        GUARD(garbage, 0, BOTH);
        GUARD(garbage, 1, "cmpdi %0,0; bne 8f; cmpdi %1,1; bne 9f");
        GUARD(garbage, 5, "cmpdi %0,0; bgt 1f; b 9f; 1: addi 9,%1,-3; andi. 9,9,4; beq 9f");
        GUARD(garbage, 0, "cmpdi %0,0; cmpdi 1,%1,0; cror 2,2,6; beq 9f");
        GUARD(garbage, 1, BOTH);                                                   // BUG: UninitCondition
        GUARD(garbage, 0, "cmpdi %0,0; beq 9f; cmpd %1,%0; bgt 9f");               // BUG: UninitCondition
        GUARD(garbage, 0, "cmpdi %0,0; beq 9f; stw %1,0(%2); cmpdi %1,0; beq 9f"); // BUG: UninitCondition
        GUARD(garbage, 0, "cmpdi %0,0; beq 9f; li 9,1; b 9f");                     // BUG: UninitCondition
    }
    return 0;
}
