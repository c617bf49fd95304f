// build: gcc -O1 -g
// run: --tool=callgrind
// instead of: loop_to_entry.c
// A loop branches back to its function's first instruction, or to its local entry point. That is no call.
// EXPECT: calls('conditional') == calls('plain') == calls('local') == [1]
// EXPECT: callees('conditional') == callees('plain') == callees('local') == {}
// EXPECT: own('conditional', 'Ir') == inclusive('conditional', 'Ir') == own('local', 'Ir') == [2 * 1000 + 1]
// EXPECT: own('plain', 'Ir') == inclusive('plain', 'Ir') == [3 * 999 + 2]
#include "asm_functions.h"

void conditional(long n), plain(long n), local(long n);
FUNCTION(conditional, "addic. 3,3,-1; bne conditional; blr");
FUNCTION(plain, "addic. 3,3,-1; beqlr; b plain");
FUNCTION_WITH_TOC(local, "1: addic. 3,3,-1; bne 1b; blr");

int main(void)
{
    conditional(1000);
    plain(1000);
    local(1000);
    return 0;
}
