// build: gcc -O1 -g -fno-builtin -Wl,-z,lazy -lm
// instead of: uninit_across_signal_and_resolver.c
// Registers keep their definedness while a signal handler or the lazy resolver borrows them.
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int hits;
static long *volatile junk;

// It does not put back the registers that it changes: the return from the signal does.
static void handler(int number)
{
    __asm__ volatile("li 20,0; vxor 3,3,3; ld 21,0(%0)"
                     :
                     : "b"(junk));
    if (number == SIGUSR1) hits++;
}

int main(void)
{
    junk = malloc(sizeof *junk);
    signal(SIGUSR1, handler);
    long general, vector, defined;
    __asm__ volatile("ld 20,0(%6); mtvsrd 35,20; li 21,7; li 0,%3; mr 3,%4; li 4,%5; sc; mr %0,20; mfvsrd %1,35; mr %2,21"
                     : "=&r"(general), "=&r"(vector), "=&r"(defined)
                     : "i"(SYS_kill), "r"((long)getpid()), "i"(SIGUSR1), "b"(junk)
                     : "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r20", "r21", "v3", "cr0", "ctr", "xer", "memory");
    if (general == 1) hits++; // BUG: UninitCondition
    if (vector == 2) hits++;  // BUG: UninitCondition
    if (defined == 7) hits++;

    if (fabs(*(double *)junk) > 3) hits++;           // BUG: UninitCondition
    if (copysign(2, *(double *)junk) == 0.5) hits++; // BUG: UninitCondition
    free(junk);
    return 0;
}
