// build: gcc -O1 -g
// instead of: cpuid_topology.c
// What a program learns of the processor, from the auxiliary vector, the thread control block and the vDSO.
#define _GNU_SOURCE
#include <assert.h>
#include <sched.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/platform/ppc.h>

int main(void)
{
    const unsigned long kept = PPC_FEATURE2_ARCH_2_07 | PPC_FEATURE2_ARCH_3_00 | PPC_FEATURE2_ARCH_3_1 | PPC_FEATURE2_HAS_ISEL |
                               PPC_FEATURE2_HAS_VEC_CRYPTO | PPC_FEATURE2_HAS_IEEE128 | PPC_FEATURE2_MMA;
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    printf("%s: %#lx %#lx\n", platform ? platform : "no platform", getauxval(AT_HWCAP), getauxval(AT_HWCAP2) & kept);
    printf("lines of %lu and %lu bytes\n", getauxval(AT_DCACHEBSIZE), getauxval(AT_ICACHEBSIZE));
    char *thread_pointer;
    __asm__("mr %0,13"
            : "=r"(thread_pointer));
    const unsigned *in_control_block = (const unsigned *)(thread_pointer - 0x7068); // as GCC reads it
    printf("%#x %#lx\n", in_control_block[1], in_control_block[0] & kept);

    uint64_t start = __ppc_get_timebase();
    cpu_set_t allowed, one;
    assert(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        assert(sched_setaffinity(0, sizeof one, &one) == 0 && sched_getcpu() == cpu);
    }
    return __ppc_get_timebase() == start;
}
