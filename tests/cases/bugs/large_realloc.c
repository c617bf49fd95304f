// build: gcc -O0 -g
// A very large block keeps its contents and its undefined bytes when it moves.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20,
       SIZE = 200 * MIB };

static volatile int seen;

int main(void)
{
    char *block = malloc(SIZE);
    memset(block + 3 * MIB, 0, 4 * MIB);
    block[5 * MIB] = block[SIZE - 1] = 7;
    block = realloc(block, SIZE + 12345);
    assert(block[5 * MIB] == 7 && block[SIZE - 1] == 7 && !block[3 * MIB] && !block[7 * MIB - 1]);
    if (block[7 * MIB]) // BUG: UninitCondition
        seen = 1;
    if (block[SIZE / 2]) // BUG: UninitCondition
        seen = 2;
    free(block);
    return 0;
}
