// build: gcc -O1 -g
// instead of: uninit_through_instructions.c
// An unwritten value travels through the condition register, the carry, special registers, the stack, and floating-point
// and vector registers. Nothing is reported on the way, and the branch at the end of each journey is.
#include <stdlib.h>

static volatile int hits;

// The text finds the unwritten word in r8 and at 0(%1), and a written one in r9. It leaves its result in %0.
#define AFTER(text)                                                                                                 \
    do {                                                                                                            \
        long *words = malloc(64), result;                                                                           \
        __asm__ volatile("ld 8,0(%1); li 9,5;" text                                                                 \
                         : "=&b"(result)                                                                            \
                         : "b"(words)                                                                               \
                         : "r0", "r8", "r9", "ctr", "lr", "xer", "cr0", "cr1", "fr0", "fr1", "v0", "v1", "memory"); \
        if (result == 1) hits++;                                                                                    \
        free(words);                                                                                                \
    } while (0)

int main(void)
{
    AFTER("cmpdi 8,3; mfcr %0; rlwinm %0,%0,1,31,31");                                    // BUG: UninitCondition
    AFTER("cmpdi 8,3; li %0,1; isel %0,%0,9,0");                                          // BUG: UninitCondition
    AFTER("cmpdi 8,3; mcrf 1,0; cmpdi 9,5; crand 2,2,4; mfcr %0; rlwinm %0,%0,3,31,31");  // BUG: UninitCondition
    AFTER("addc 8,8,8; li %0,0; addze %0,%0");                                            // BUG: UninitCondition
    AFTER("mtctr 8; mfctr %0");                                                           // BUG: UninitCondition
    AFTER("mtlr 8; mflr %0");                                                             // BUG: UninitCondition
    AFTER("std 8,-8(1); std 9,-16(1); ld %0,-8(1)");                                      // BUG: UninitCondition
    AFTER("stdu 1,-512(1); std 9,40(1); ld %0,32(1); addi 1,1,512");                      // BUG: UninitCondition
    AFTER("lfd 0,0(%1); fcfid 1,0; fadd 1,1,1; fctidz 0,1; mfvsrd %0,0");                 // BUG: UninitCondition
    AFTER("mtvsrd 32,8; mtvsrd 33,9; xxpermdi 32,33,32,0; vsldoi 0,0,0,8; mfvsrd %0,32"); // BUG: UninitCondition
    AFTER("addi 9,%1,8; 1: ldarx %0,0,9; stdcx. 8,0,9; bne 1b; ld %0,8(%1)");             // BUG: UninitCondition

    AFTER("cmpdi 8,3; cmpdi 1,9,5; mfcr %0; rlwinm %0,%0,7,31,31");
    AFTER("cmpdi 9,5; isel %0,9,8,2");
    AFTER("addc 8,8,8; addic 9,9,0; addze %0,9");
    AFTER("std 8,-8(1); std 9,-16(1); ld %0,-16(1)");
    AFTER("stdu 1,-512(1); ld %0,0(1); addi 1,1,512");
    AFTER("stb 9,0(%1); ldbrx %0,0,%1; srdi %0,%0,56");
    AFTER("rldimi 8,9,0,32; extsw %0,8");
    AFTER("mtvsrd 32,8; mtvsrd 33,9; xxpermdi 32,32,33,0; vsldoi 0,0,0,8; mfvsrd %0,32");
    AFTER("mr %0,8; mfspr %0,268");
    return 0;
}
