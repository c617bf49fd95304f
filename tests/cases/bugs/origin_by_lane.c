// build: gcc -O1 -g
// run: --track-origins=yes
// Each half of a vector keeps its own origin, through copies, a swap of the halves and integer arithmetic.
// EXPECT: 'make_right' in related('origin') and 'make_left' not in related('origin')
#include <stdlib.h>

static volatile int hits;
__attribute__((noipa)) static long *make_left(void) { return malloc(sizeof(long)); }
__attribute__((noipa)) static long *make_right(void) { return malloc(sizeof(long)); }

int main(void)
{
    long *left = make_left(), *right = make_right(), pair[2], result;
    __asm__ volatile("movq (%1), %%xmm0; movhps (%2), %%xmm0; movaps %%xmm0, %%xmm1; pshufd $0x4e, %%xmm1, %%xmm1;"
                     "movups %%xmm1, (%3); mov (%1), %0; mov (%3), %%rcx; mov %%rcx, %0; shr $3, %0; add $1, %0"
                     : "=&r"(result)
                     : "r"(left), "r"(right), "r"(pair)
                     : "rcx", "xmm0", "xmm1", "memory");
    if (result == 5) hits++; // BUG: UninitCondition
    free(left), free(right);
    return 0;
}
