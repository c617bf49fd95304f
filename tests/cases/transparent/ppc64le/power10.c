// build: gcc -O2 -g -mcpu=power10
// needs: power10
// Code that finds its data, thread-local data, constants and jump tables by the program counter, prefixed instructions
// at every place in a 64-byte line, and the matrix accumulators.
#include <altivec.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "asm_functions.h"

static long totals[20000];
static __thread double scale = 1.25;

long misaligned(long n), own_address(void);
FUNCTION(misaligned, ".rept 40\n paddi 3,3,100000; addi 3,3,1\n.endr\n blr");
FUNCTION(own_address, "lnia 3; pla 4,own_address@pcrel; add 3,3,4; blr");

__attribute__((noipa)) static void step(int kind)
{
    switch (kind) {
    case 0: totals[19999] += 0x123456789; break;
    case 1: scale *= 1.0625; break;
    case 2: totals[3] ^= totals[19999]; break;
    case 3: totals[9000] += (long)scale; break;
    case 4: totals[0] -= totals[9000]; break;
    case 5: scale -= 0.03125; break;
    default: totals[kind]++;
    }
}

int main(void)
{
    for (int i = 0; i < 700; i++) step(i % 7);
    assert(misaligned(0) == 40 * 100001 && own_address() == 2 * (long)own_address + 4);
    __vector float row = {1, 2, 3, totals[6]}, *product = malloc(4 * sizeof *product);
    __vector_quad sums;
    __builtin_mma_xvf32ger(&sums, (__vector unsigned char)row, (__vector unsigned char)row);
    for (int i = 0; i < totals[6]; i++) __builtin_mma_xvf32gerpp(&sums, (__vector unsigned char)row, (__vector unsigned char)row);
    __builtin_mma_disassemble_acc(product, &sums);
    printf("%ld %ld %ld %a %g %g\n", totals[0], totals[3], totals[19999], scale, product[0][0], product[3][1]);
    free(product);
    return 0;
}
