// build: gcc -O1 -g
// run: --tool=callgrind
// Calls and returns that never move the stack pointer: conditional ones, bcl 20,31 (which only reads the program
// counter), a branch through the link register that is no return, and frameless functions that call others.
// EXPECT: callees('main') == {name: [100] for name in ['early', 'counted', 'where', 'inside', 'outer', 'sometimes']}
// EXPECT: all(callees(name) == {} for name in ['early', 'counted', 'where', 'inside', 'leaf'])
// EXPECT: own('early', 'Ir') == inclusive('early', 'Ir') == [50 * 2 + 50 * 4]
// EXPECT: own('counted', 'Ir') == [100 * (2 + 2 * 2 + 1)]
// EXPECT: own('where', 'Ir') == inclusive('where', 'Ir') == [100 * 5] and own('inside', 'Ir') == [100 * 8]
// EXPECT: callees('outer') == {'middle': [200]} and callees('middle') == {'leaf': [200]}
// EXPECT: inclusive('outer', 'Ir') == [100 * (5 + 2 * (4 + 1))]
// EXPECT: callees('sometimes') == {'leaf': [50]}
#include "asm_functions.h"

void early(long n), counted(void), where(void), inside(void), outer(void), sometimes(long n);
FUNCTION(early, "andi. 3,3,1; bnelr; li 3,0; blr");
FUNCTION(counted, "li 3,3; mtctr 3; 1: bdzlr; b 1b");
FUNCTION(where, "mflr 0; bcl 20,31,1f; 1: mflr 3; mtlr 0; blr");
FUNCTION(inside, "mflr 0; bcl 20,31,1f; 1: mflr 3; addi 3,3,2f-1b; mtlr 3; blr; trap; 2: mtlr 0; blr");
FUNCTION(leaf, "blr");
FUNCTION(middle, "mflr 5; bl leaf; mtlr 5; blr");
FUNCTION(outer, "mflr 6; bl middle; bl middle; mtlr 6; blr");
FUNCTION(sometimes, "mflr 6; andi. 3,3,1; bnel leaf; mtlr 6; blr");

int main(void)
{
    for (int i = 0; i < 100; i++) early(i), counted(), where(), inside(), outer(), sometimes(i);
    return 0;
}
