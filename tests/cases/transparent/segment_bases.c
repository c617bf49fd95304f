// build: gcc -O1 -g
// The program gives %gs a base of its own, and reads, writes and calls through it.
#include <asm/prctl.h>
#include <assert.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static long answer(void)
{
    return 42;
}

static struct context {
    long values[4];
    long (*function)(void);
} context = {{1, 2, 3, 4}, answer};

int main(void)
{
    unsigned long base = 0;
    assert(syscall(SYS_arch_prctl, ARCH_SET_GS, &context) == 0);
    assert(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == (unsigned long)&context);
    volatile struct context __seg_gs *own = 0;
    for (volatile int i = 0; i < 3; i++)
        own->values[i + 1] += own->values[i];
    own->values[0] = 100000;
    long called = 0;
    __asm__ volatile("call *%%gs:32"
                     : "=a"(called)
                     :
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
    printf("%ld %ld %ld\n", context.values[0], context.values[3], called);
    return context.values[3] != 10;
}
