// build: gcc -O1 -g
// Accesses relative to %fs and %gs are followed like any other.
#include <asm/prctl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile int hits;
static __thread volatile long local;

int main(void)
{
    long *block = malloc(2 * sizeof *block), unwritten, written;
    block[1] = 1;
    syscall(SYS_arch_prctl, ARCH_SET_GS, block);
    __asm__ volatile("mov %%gs:0, %0; mov %0, %1; mov %%gs:8, %1"
                     : "=r"(unwritten), "=r"(written)
                     :
                     : "memory");
    if (written == 1) hits++;
    local = unwritten;
    if (local == 2) hits++;            // BUG: UninitCondition
    __asm__ volatile("mov %%gs:16, %0" // BUG: InvalidRead
                     : "=r"(written)
                     :
                     : "memory");
    free(block);
    return 0;
}
