// build: gcc -O1 -g -march=skylake-avx512
// needs: avx512bw avx512vl avx512dq
// A mask decides which lanes are accessed, and which take their definedness from where.
#include <stdlib.h>

static volatile int hits;

// The text finds five written integers and three unwritten ones at (%1), and the mask in %k1.
#define WITH(mask, text)                                           \
    do {                                                           \
        int *block = malloc(8 * sizeof *block), result = 0;        \
        for (int i = 0; i < 5; i++) block[i] = 2 * i;              \
        __asm__ volatile("kmovw %2, %%k1;" text                    \
                         : "+&r"(result)                           \
                         : "r"(block), "r"(mask)                   \
                         : "k1", "k2", "xmm1", "xmm20", "memory"); \
        if (result == 1) hits++;                                   \
        free(block);                                               \
    } while (0)
#define LOAD_ZEROING "vmovdqu32 (%1), %%zmm20%{%%k1%}%{z%};"
#define ANY_LANE_IS_SET "vptestmd %%zmm20, %%zmm20, %%k2; kmovw %%k2, %0; and $0xffe0, %0; popcnt %0, %0"

int main(void)
{
    WITH(0x1f, LOAD_ZEROING ANY_LANE_IS_SET);
    WITH(0x3f, LOAD_ZEROING ANY_LANE_IS_SET); // BUG: UninitCondition
    WITH(0x11f, LOAD_ZEROING);                // BUG: InvalidRead
    WITH(0xff, "vpxord %%zmm20, %%zmm20, %%zmm20; vpaddd (%1), %%zmm20, %%zmm20%{%%k1%}; vmovd %%xmm20, %0");
    WITH(0, "vpaddd 64(%1)%{1to16%}, %%zmm20, %%zmm20%{%%k1%}");
    WITH(0x100, "vpaddd 64(%1)%{1to16%}, %%zmm20, %%zmm20%{%%k1%}"); // BUG: InvalidRead
    WITH(0xff00, "vpxord %%zmm20, %%zmm20, %%zmm20; vpcompressd %%zmm20, (%1)%{%%k1%}; mov 28(%1), %0");
    WITH(0xff80, "vpcompressd %%zmm20, (%1)%{%%k1%}"); // BUG: InvalidWrite
    WITH(0x0f, LOAD_ZEROING "vpscatterdd %%zmm20, (%1,%%zmm20,4)%{%%k1%}; mov 24(%1), %0");
    WITH(0x1f, LOAD_ZEROING "vpscatterdd %%zmm20, (%1,%%zmm20,4)%{%%k1%}"); // BUG: InvalidWrite
    WITH(0, "kmovb 20(%1), %%k2; vmovdqu32 %%ymm1, (%1)%{%%k2%}");          // BUG: UninitCondition
    return 0;
}
