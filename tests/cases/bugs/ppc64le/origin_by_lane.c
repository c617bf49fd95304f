// build: gcc -O1 -g
// run: --track-origins=yes
// instead of: origin_by_lane.c
// Each half of a vector keeps its own origin, through copies, a swap of the halves and integer arithmetic.
// EXPECT: 'make_right' in related('origin') and 'make_left' not in related('origin')
#include <stdlib.h>

static volatile int hits;
__attribute__((noipa)) static long *make_left(void) { return malloc(sizeof(long)); }
__attribute__((noipa)) static long *make_right(void) { return malloc(sizeof(long)); }

int main(void)
{
    long *left = make_left(), *right = make_right(), pair[2], result;
    __asm__ volatile("lxsdx 32,0,%1; lxsdx 33,0,%2; xxpermdi 32,32,33,0; vmr 1,0; xxswapd 33,33; stxvd2x 33,0,%3;"
                     "ld %0,0(%1); ld 9,0(%3); mr %0,9; srdi %0,%0,3; addi %0,%0,1"
                     : "=&b"(result)
                     : "b"(left), "b"(right), "b"(pair)
                     : "r9", "v0", "v1", "memory");
    if (result == 5) hits++; // BUG: UninitCondition
    free(left), free(right);
    return 0;
}
