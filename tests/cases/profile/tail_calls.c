// build: gcc -O2 -g
// run: --tool=callgrind
// Two functions jump to each other a million times, and a third ends by jumping into libc through the PLT.
// EXPECT: calls('even') == [500001] and calls('odd') == [500000]
// EXPECT: callees('even') == {'odd': [500000]} and callees('odd') == {'even': [500000]}
// EXPECT: inclusive('even', 'Ir')[0] == own('even', 'Ir')[0] + own('odd', 'Ir')[0]
// EXPECT: callees('draw') == {'rand_r': [3]} and callees('main') == {'even': [1], 'draw': [3]}
#include <stdlib.h>

static int odd(long n);
__attribute__((noipa)) static int even(long n) { return n == 0 ? 1 : odd(n - 1); }
__attribute__((noipa)) static int odd(long n) { return n == 0 ? 0 : even(n - 1); }
__attribute__((noipa)) static int draw(unsigned *seed) { return rand_r(seed); }

int main(void)
{
    unsigned seed = 1;
    for (int i = 0; i < 3; i++) draw(&seed);
    return !even(1000000);
}
