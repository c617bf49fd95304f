// build: gcc -O2 -g -mcpu=power10 -Wl,-z,lazy
// run: --tool=callgrind
// needs: power10
// Code with no TOC reaches libc, and functions that have one, through other kinds of stub. A prefixed instruction
// counts once.
// EXPECT: callees('main') == {'draw': [50], 'a64l': [1], 'with_toc': [50], 'prefixed': [50]}
// EXPECT: callees('draw') == {'rand_r': [50]} and calls('with_toc') == [50]
// EXPECT: own('prefixed', 'Ir') == [50 * 3]
#include <stdlib.h>

#include "asm_functions.h"

long with_toc(long n), prefixed(long n);
FUNCTION_WITH_TOC(with_toc, "addi 3,3,1; blr");
FUNCTION(prefixed, "paddi 3,3,1000000; pla 4,prefixed@pcrel; blr");

__attribute__((noipa)) static int draw(unsigned *seed) { return rand_r(seed); }

int main(int count, char **words)
{
    unsigned seed = a64l(words[0]);
    long n = 0;
    for (int i = 0; i < 50; i++) draw(&seed), n = prefixed(with_toc(n));
    return n != 50000050;
}
