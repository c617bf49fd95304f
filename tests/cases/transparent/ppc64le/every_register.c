// build: gcc -O1 -g
// instead of: segment_bases.c
// No register is the translator's to keep: the program puts values of its own in all but the stack pointer, the TOC and
// thread pointers among them, and finds them there after loads, stores, branches, a call and a return.
#include <assert.h>
#include <stdio.h>

#include "asm_functions.h"

#define SAVED ".irp r,2,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
#define FILLED ".irp r,0,2,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

void fill(long registers[32]);
FUNCTION(bump, FILLED "addic \\r,\\r,1\n.endr\n blr");
FUNCTION(fill, "mflr 0; std 0,16(1)\n" SAVED "std \\r,-256+8*\\r(1)\n.endr\n"
               "stdu 1,-320(1); li 0,100; mtctr 0\n"
               "1:\n" FILLED "ld \\r,8*\\r(3)\n.endr\n bl bump\n" FILLED "std \\r,8*\\r(3)\n.endr\n bdnz 1b\n"
               "addi 1,1,320\n" SAVED "ld \\r,-256+8*\\r(1)\n.endr\n ld 0,16(1); mtlr 0; blr");

int main(void)
{
    long registers[32];
    for (int r = 0; r < 32; r++) registers[r] = 1000 * r;
    fill(registers);
    for (int r = 0; r < 32; r++) assert(registers[r] == 1000 * r + (r == 1 || r == 3 ? 0 : 100));
    puts("ok");
    return 0;
}
