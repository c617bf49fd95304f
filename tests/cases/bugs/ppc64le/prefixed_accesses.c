// build: gcc -O1 -g -mcpu=power10
// needs: power10
// Prefixed, PC-relative and paired accesses are checked, and carry definedness, like any other.
#include <stdlib.h>

static volatile int hits;
long slot;

#define ON(block, text) __asm__ volatile(text            \
                                         : "=&r"(result) \
                                         : "b"(block)    \
                                         : "v0", "v1", "memory")

int main(void)
{
    char *large = malloc(100000);
    long result;
    ON(large, "pli %0,123456789; pstd %0,99992(%1); pld %0,99992(%1)");
    if (result == 1) hits++;
    ON(large, "pld %0,99984(%1); pstd %0,slot@pcrel; pld %0,slot@pcrel; paddi %0,%0,1000000");
    if (result == 1) hits++; // BUG: UninitCondition
    ON(large, "plxvp 32,99968(%1); stxvp 32,0(%1); ld %0,24(%1)");
    if (result == 1) hits++;
    ON(large, "ld %0,16(%1)");
    if (result == 1) hits++;          // BUG: UninitCondition
    ON(large, "plwz %0,100000(%1)");  // BUG: InvalidRead
    ON(large, "pstxvp 32,99976(%1)"); // BUG: InvalidWrite
    free(large);
    return 0;
}
