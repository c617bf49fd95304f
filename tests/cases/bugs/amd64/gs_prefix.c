// build: gcc -O0 -g
// needs: avx2
// Accesses through %gs are checked at the address that they really reach, here in a heap block of 64 bytes.
#include <asm/prctl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static char copy[128];
static const int indexes[8] = {0, 1, 2, 3, 4, 5, 6, 7};
static volatile int sink;

#define RUN(text, offset, to, count)                                   \
    ({                                                                 \
        long rax = 0, rsi = (offset), rdi = (long)(to), rcx = (count); \
        __asm__ volatile(text                                          \
                         : "+a"(rax), "+S"(rsi), "+D"(rdi), "+c"(rcx)  \
                         : "b"(rsi), "d"(indexes)                      \
                         : "xmm0", "xmm1", "xmm2", "memory");          \
        rax;                                                           \
    })
#define ALL_LANES "vpcmpeqd %%ymm2, %%ymm2, %%ymm2;"
#define GATHER ALL_LANES "vmovdqu (%%rdx), %%ymm1; vpgatherdd %%ymm2, %%gs:(%%rsi,%%ymm1,4), %%ymm0; vmovd %%xmm0, %%eax"

int main(void)
{
    char *block = malloc(64);
    syscall(SYS_arch_prctl, ARCH_SET_GS, block);
    RUN(ALL_LANES "gs maskmovdqu %%xmm2, %%xmm2", 0, 0, 0); // defines the first 16 bytes
    RUN("movabs %%rax, %%gs:16", 0, 0, 0);                  // and the next 8
    RUN("gs rep movsb", 0, copy, 64);
    if (copy[15] && !copy[23] && RUN("gs xlatb", 15, 0, 0) && RUN(GATHER, 0, 0, 0))
        sink++;
    if (copy[24]) // BUG: UninitCondition
        sink++;
    if (RUN("gs lodsb", 24, 0, 0)) // BUG: UninitCondition
        sink++;
    if (RUN("gs xlatb", 24, 0, 0)) // BUG: UninitCondition
        sink++;
    if (RUN(GATHER, 32, 0, 0)) // BUG: UninitCondition
        sink++;
    RUN("gs rep movsb", 0, copy, 65);                        // BUG: InvalidRead
    RUN("gs cmpsb", 64, indexes, 0);                         // BUG: InvalidRead
    RUN("gs xlatb", 64, 0, 0);                               // BUG: InvalidRead
    RUN("movabs %%gs:64, %%al", 0, 0, 0);                    // BUG: InvalidRead
    RUN("movabs %%al, %%gs:64", 0, 0, 0);                    // BUG: InvalidWrite
    RUN(GATHER, 36, 0, 0);                                   // BUG: InvalidRead
    RUN(ALL_LANES "gs maskmovdqu %%xmm2, %%xmm2", 0, 49, 0); // BUG: InvalidWrite
    free(block);
    return 0;
}
