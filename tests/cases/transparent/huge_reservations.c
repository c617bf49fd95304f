// build: gcc -O2 -g
// Reserves terabytes, as databases and language runtimes do, and uses a little here and there.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define TIB (1UL << 40)
enum { PIECE = 1 << 20,
       FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

static int use(unsigned char *place)
{
    if (mprotect(place, PIECE, PROT_READ | PROT_WRITE))
        return -1;
    memset(place, 1, PIECE);
    place[5] += place[PIECE - 1];
    int seen = place[5];
    if (mmap(place, PIECE / 2, PROT_NONE, FLAGS | MAP_FIXED, -1, 0) != place ||
        mmap(place, PIECE / 2, PROT_READ | PROT_WRITE, FLAGS | MAP_FIXED, -1, 0) != place)
        return -2;
    return seen + place[5];
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        unsigned char *large = mmap(NULL, 8 * TIB, PROT_NONE, FLAGS, -1, 0), *many[5];
        printf("%d %d %d", use(large), use(large + TIB), use(large + 8 * TIB - PIECE));
        for (int i = 0; i < 5; i++)
            printf(" %d", use((many[i] = mmap(NULL, TIB, PROT_NONE, FLAGS, -1, 0)) + TIB / 2));
        for (int i = 0; i < 5; i++)
            munmap(many[i], TIB);
        printf(" %d\n", munmap(large, 8 * TIB));
    }
}
