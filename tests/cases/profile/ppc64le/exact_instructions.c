// build: gcc -O1 -g
// run: --tool=callgrind
// instead of: exact_instructions.c
// sum_odd(n) takes 3 instructions, 4 a round and 1 more in each odd round: 4503 for n = 1000, and 35 for n = 7.
// EXPECT: calls('sum_odd') == [2]
// EXPECT: own('sum_odd', 'Ir') == inclusive('sum_odd', 'Ir') == [4538]
#include <stdio.h>

#include "asm_functions.h"

long sum_odd(long n);
FUNCTION(sum_odd, "mr 4,3; li 3,0; 1: andi. 5,4,1; beq 2f; add 3,3,4; 2: addic. 4,4,-1; bne 1b; blr");

int main(void)
{
    printf("%ld\n", sum_odd(1000) + sum_odd(7));
    return 0;
}
