// build: gcc -O1 -g
// Once a program has settled, the runtime lets go of its pages of code. A page that it has patched must stay patched.
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define STEP "inc %0; jmp 1f; 1:"
#else
#define STEP "addi %0, %0, 1; b 1f; 1:"
#endif

__asm__(".text; .p2align 3; mark_in_code: .quad 1");
extern volatile long mark_in_code;

// Apart from main, since GCC takes it for a few instructions, and would jump over it with a short branch.
__attribute__((noinline)) static long run_many_blocks(void)
{
    long blocks = 0;
    __asm__ volatile(".rept 25000; " STEP "; .endr"
                     : "+b"(blocks));
    return blocks;
}

int main(void)
{
    size_t size = getpagesize();
    void *page = (void *)((uintptr_t)&mark_in_code & -size);
    if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC))
        return 2;
    mark_in_code = 2;
    mprotect(page, size, PROT_READ | PROT_EXEC);
    long blocks = run_many_blocks();
    nanosleep(&(struct timespec){.tv_nsec = 600000000}, NULL);
    printf("%ld after %ld blocks\n", mark_in_code, blocks);
    return mark_in_code != 2;
}
