// build: gcc -O1 -g
// instead of: uninit_through_segments.c
// Every way of forming an address is checked where it really points: at the last bytes of a block, and just past them.
#include <stdlib.h>

static volatile int hits;
static __thread volatile long local;

// The text finds a block of 32 bytes at %0, and the offset in %1.
#define AT(offset, text)                                                    \
    do {                                                                    \
        char *block = calloc(32, 1), *base = block;                         \
        __asm__ volatile(text                                               \
                         : "+&b"(base)                                      \
                         : "b"((long)(offset))                              \
                         : "r0", "r8", "r9", "fr0", "v0", "cr0", "memory"); \
        free(block);                                                        \
    } while (0)

int main(void)
{
    AT(0, "ldu 9,16(%0); ldu 9,8(%0); stbu 9,7(%0)");
    AT(0, "ldu 9,16(%0); ldu 9,16(%0)"); // BUG: InvalidRead
    AT(0, "stwu 9,-4(%0)");              // BUG: InvalidWrite
    AT(12, "lwzux 9,%0,%1; stdux 9,%0,%1");
    AT(16, "lwzux 9,%0,%1; stdux 9,%0,%1"); // BUG: InvalidWrite
    AT(16, "lfdux 0,%0,%1; lfdux 0,%0,%1"); // BUG: InvalidRead
    AT(24, "ldbrx 9,%0,%1; li 0,64; ldx 9,0,%0");
    AT(31, "sthbrx 9,%0,%1"); // BUG: InvalidWrite
    AT(31, "lvx 0,%0,%1; stvx 0,%0,%1");
    AT(32, "stvx 0,%0,%1"); // BUG: InvalidWrite
    AT(16, "lxvd2x 32,%0,%1; stxvw4x 32,%0,%1");
    AT(20, "lxvd2x 32,%0,%1"); // BUG: InvalidRead
    AT(24, "lxvdsx 32,%0,%1; lq 8,16(%0)");
    AT(0, "stq 8,32(%0)"); // BUG: InvalidWrite
    AT(24, "1: ldarx 9,%0,%1; addi 9,9,1; stdcx. 9,%0,%1; bne 1b");
    AT(32, "lwarx 9,%0,%1; cmpwi 9,77; bne 1f; stwcx. 9,%0,%1; 1:"); // BUG: InvalidRead

    long *words = malloc(2 * sizeof *words);
    local = words[0];
    if (local == 2) hits++; // BUG: UninitCondition
    __atomic_exchange_n(&words[1], 5, __ATOMIC_SEQ_CST);
    if (words[1] == 5) hits++;
    __atomic_fetch_add(&words[1], words[0], __ATOMIC_SEQ_CST);
    if (words[1] == 6) hits++; // BUG: UninitCondition
    free(words);
    return 0;
}
