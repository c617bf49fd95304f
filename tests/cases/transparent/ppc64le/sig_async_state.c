// build: gcc -O2 -g
// instead of: sig_async_state.c
// Timer signals arrive in a hot loop that makes no calls, and the handler clobbers what it can. The condition, count,
// link and carry registers, general and vector registers, and the red zone must survive every one.
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "asm_functions.h"

#define GENERAL ".irp r,0,6,7,8,9,10,11,12\n"
#define VECTORS ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51\n"
#define RED_ZONE ".irp o,8,16,24,64,128,200,280,288\n"

static volatile int ticks;

// Returns 0 after 40 ticks, or the number of the check that failed. A lost link register never returns.
long spin(long unused, volatile int *ticks, long pattern);
FUNCTION(spin, "mtvsrd 32,5; xxspltd 32,32,0\n" VECTORS "xxlor \\r,32,32\n.endr\n" GENERAL "mr \\r,5\n.endr\n" RED_ZONE "std 5,-\\o(1)\n.endr\n"
               "1: li 3,200; mtctr 3; addic 3,3,-1; cmpdi 1,3,500; cmpdi 7,3,199\n"
               "2: addi 3,3,-1; b 3f; 3: bdnz 2b\n" // the carry and two fields stay live across these blocks
               "addze. 3,3; li 3,1; bnelr; bgelr 1; bnelr 7\n"
               "li 3,2\n" GENERAL "cmpd 5,\\r; bnelr\n.endr\n"
               "li 3,3\n" VECTORS "xxlor 33,\\r,\\r; vcmpequd. 1,1,0; bgelr 6\n.endr\n"
               "li 3,4\n" RED_ZONE "ld 0,-\\o(1); cmpd 0,5; bnelr\n.endr\n"
               "lwz 3,0(4); cmpwi 3,40; blt 1b; li 3,0; blr");

static void on_tick(int number)
{
    volatile char junk[512];
    for (int i = 0; i < 512; i++) junk[i] = (char)number;
    __asm__ volatile(GENERAL "li \\r,0\n.endr\n" VECTORS "xxlxor \\r,\\r,\\r\n.endr\n mtctr 0; mtxer 0; mtcrf 0xc3,0"
                     :
                     :
                     : "r0", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "ctr", "xer", "cr0", "cr1", "cr6", "cr7", "memory");
    ticks += junk[7] == number;
}

int main(void)
{
    struct itimerval on = {{0, 5000}, {0, 5000}}, off = {{0, 0}, {0, 0}};
    signal(SIGALRM, on_tick);
    assert(setitimer(ITIMER_REAL, &on, NULL) == 0);
    long failed = spin(0, &ticks, 0x0123456789abcdef);
    setitimer(ITIMER_REAL, &off, NULL);
    printf("spin %ld\n", failed);
    return failed != 0;
}
