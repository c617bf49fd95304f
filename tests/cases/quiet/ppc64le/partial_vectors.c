// build: gcc -O2 -g
// instead of: partial_vectors.c
// Three-component vectors are processed four lanes wide. The unwritten fourth lane goes through arithmetic,
// conversions and comparisons, and is dropped by a mask, a select or a permutation.
#include <altivec.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP(v) __asm__ volatile("" \
                                 : "+v"(v))

int main(void)
{
    static volatile int hits;
    float *volatile three = malloc(4 * sizeof(float));
    three[0] = 1, three[1] = 2, three[2] = 3;
    __vector float v = vec_xl(0, three), zero = {0}, root = vec_sqrt(vec_madd(v, v, zero));
    __vector unsigned keep = {-1, -1, -1, 0}, same = (__vector unsigned)vec_cmpeq(root, v);
    KEEP(keep);
    KEEP(same);
    if (vec_all_eq(vec_and(same, keep), keep)) hits++;
    __vector float selected = vec_sel(zero, root, keep), masked = vec_and(v, (__vector float)keep);
    KEEP(selected);
    KEEP(masked);
    if (selected[0] + selected[1] + selected[2] + selected[3] == 6) hits++;
    if (vec_all_eq(masked, selected)) hits++;
    __vector double wide = vec_doublee(v);
    KEEP(wide);
    if (wide[0] + wide[1] == 4) hits++;
    __vector int n = vec_cts(v, 0);
    __vector unsigned char order = {8, 4, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    KEEP(n);
    KEEP(order);
    if (vec_perm(n, n, order)[0] == 0x010203) hits++;
    __vector short packed = vec_packs(n, n);
    KEEP(packed);
    if (packed[2] == 3) hits++;
    printf("%d\n", hits);
    free(three);
    return hits != 6;
}
