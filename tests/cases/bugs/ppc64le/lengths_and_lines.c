// build: gcc -O1 -g -mcpu=power9
// needs: power9
// instead of: masked_lane_overruns.c avx512_lanes.c
// lxvl and stxvl touch only as many bytes as their length says, and dcbz writes the whole line around its address.
#include <stdlib.h>

static volatile int hits;

#define LOAD(from, length) __asm__ volatile("lxvl 32,%0,%1"                        \
                                            :                                      \
                                            : "b"(from), "r"((long)(length) << 56) \
                                            : "v0", "memory")
#define STORE(to, length) __asm__ volatile("xxlxor 32,32,32; stxvl 32,%0,%1"    \
                                           :                                    \
                                           : "b"(to), "r"((long)(length) << 56) \
                                           : "v0", "memory")
#define ZERO_LINE(at) __asm__ volatile("dcbz 0,%0" \
                                       :           \
                                       : "r"(at)   \
                                       : "memory")

int main(void)
{
    char *twelve = malloc(12), *lines = aligned_alloc(128, 256);
    void *short_line;
    if (posix_memalign(&short_line, 128, 100)) return 1;
    STORE(twelve, 5);
    STORE(NULL, 0);
    if (twelve[4]) hits++;
    if (twelve[5] == 1) hits++; // BUG: UninitCondition
    LOAD(twelve + 1, 11);
    STORE(twelve, 12);
    LOAD(twelve + 1, 12); // BUG: InvalidRead
    STORE(twelve, 13);    // BUG: InvalidWrite

    ZERO_LINE(lines + 77);
    if (lines[0] || lines[127]) hits++;
    if (lines[128] == 1) hits++; // BUG: UninitCondition
    ZERO_LINE(short_line);       // BUG: InvalidWrite
    __asm__ volatile("dcbt 0,%0; dcbtst 0,%0"
                     :
                     : "r"(twelve + 16));
    free(twelve), free(lines), free(short_line);
    return 0;
}
