// build: gcc -O2 -g -ffp-contract=off -lm
// instead of: fma_exact.c
// Fused multiply-add rounds once: a*b - round(a*b) matches an integer calculation, bit for bit, in every lane. The
// rounding mode and the sticky exception flags survive calls that the runtime takes over.
#include <altivec.h>
#include <assert.h>
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t next(void)
{
    static uint64_t s = 1;
    s = s * 6364136223846793005u + 1442695040888963407u;
    return s >> 11;
}

int main(void)
{
    uint64_t hash = 0;
    for (int round = 0; round < 5000; round++) {
        __vector double a = {next(), next()}, b = {next(), next()}, p = a * b, e = vec_msub(a, b, p);
        for (int i = 0; i < 2; i++) {
            assert((__int128)e[i] == (__int128)a[i] * (__int128)b[i] - (__int128)p[i]);
            hash = hash * 31 + (uint64_t)(int64_t)e[i];
        }
    }
    volatile double one = 1, three = 3, nearest = one / three;
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    void *volatile block = malloc(1 << 20);
    free(block);
    assert(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO && one / three > nearest);
    printf("hash %016lx\n", hash);
    return 0;
}
