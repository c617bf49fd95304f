// build: gcc -O1 -g
// run: --tool=callgrind
// A function is one function whether it is entered at its global or its local entry point, by a call or a tail call.
// EXPECT: calls('target') == [10 + 20 + 30 + 40] and callees('target') == {}
// EXPECT: own('target', 'Ir') == [2 * (10 + 30) + 4 * (20 + 40)]
// EXPECT: callees('main') == {'target': [30], 'by_branch': [30], 'by_counter': [40]}
// EXPECT: callees('by_branch') == {'target': [30]} and callees('by_counter') == {'target': [40]}
// EXPECT: own('by_counter', 'Ir') == [3 * 40] and inclusive('by_counter', 'Ir') == [7 * 40]
#include "asm_functions.h"

long target(long n), by_branch(long n), by_counter(long n, long (*function)(long));
FUNCTION_WITH_TOC(target, "addi 3,3,1; blr");
FUNCTION_WITH_TOC(by_branch, "b target");
FUNCTION(by_counter, "mr 12,4; mtctr 4; bctr");

int main(void)
{
    long (*volatile pointer)(long) = target, n = 0;
    for (int i = 0; i < 10; i++) n = target(n);
    for (int i = 0; i < 20; i++) n = pointer(n);
    for (int i = 0; i < 30; i++) n = by_branch(n);
    for (int i = 0; i < 40; i++) n = by_counter(n, pointer);
    return n != 100;
}
