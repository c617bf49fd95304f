// build: gcc -O1 -g -fno-builtin -Wl,-z,lazy -lm
// Registers keep their definedness while a signal handler or the lazy resolver borrows them.
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int hits;
static long *volatile junk;

static void handler(int number)
{
    __asm__ volatile("xor %%r8d, %%r8d; pxor %%xmm3, %%xmm3; mov (%0), %%r9"
                     :
                     : "r"(junk)
                     : "r8", "r9", "xmm3");
    if (number == SIGUSR1) hits++;
}

int main(void)
{
    junk = malloc(sizeof *junk);
    signal(SIGUSR1, handler);
    long general, vector, defined, call = SYS_kill;
    __asm__ volatile("mov (%6), %%r8; movq %%r8, %%xmm3; mov $7, %%r9d; syscall; mov %%r8, %0; movq %%xmm3, %1; mov %%r9, %2"
                     : "=r"(general), "=r"(vector), "=r"(defined), "+a"(call)
                     : "D"((long)getpid()), "S"((long)SIGUSR1), "r"(junk)
                     : "rcx", "r8", "r9", "r11", "xmm3", "memory");
    if (general == 1) hits++; // BUG: UninitCondition
    if (vector == 2) hits++;  // BUG: UninitCondition
    if (defined == 7) hits++;

    if (fabs(*(double *)junk) > 3) hits++;           // BUG: UninitCondition
    if (copysign(2, *(double *)junk) == 0.5) hits++; // BUG: UninitCondition
    free(junk);
    return 0;
}
