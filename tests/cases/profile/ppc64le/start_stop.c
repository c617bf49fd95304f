// build: gcc -O1 -g
// run: --tool=callgrind --instr-atstart=no
// instead of: start_stop.c
// One function of 13 instructions runs 1000 times before, 200 times inside and 4000 times after the measured region.
// EXPECT: calls('kernel') == [200] and own('kernel', 'Ir') == [200 * 13]
// EXPECT: calls('repeat') == [1]
#include <valgrind/callgrind.h>

#include "asm_functions.h"

void kernel(void);
FUNCTION(kernel, "li 3,10; mtctr 3; 1: bdnz 1b; blr");

__attribute__((noipa)) static void repeat(int n)
{
    for (int i = 0; i < n; i++) kernel();
}

int main(void)
{
    repeat(1000);
    CALLGRIND_START_INSTRUMENTATION;
    repeat(200);
    CALLGRIND_STOP_INSTRUMENTATION;
    repeat(4000);
    return 0;
}
