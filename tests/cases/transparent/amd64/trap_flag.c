// build: gcc -O1 -g -mno-red-zone
// The trap flag gives a SIGTRAP after each instruction, whether popf sets it or a signal handler does.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100,
       PAGE = 4096 };

extern const char stepped[];
static struct {
    long offset, flag, is_named, code, number;
} traps[32];
static volatile int trap_count;
static volatile int *watched;

static void note_trap(int number, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    traps[trap_count++ % 32] = (typeof(*traps)){registers[REG_RIP] - (long)stepped, registers[REG_EFL] & TRAP_FLAG,
                                                (long)info->si_addr == registers[REG_RIP], info->si_code, registers[REG_TRAPNO]};
}

static void step_through_each_kind_of_instruction(void)
{
    long pushed;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = note_trap, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq\n"
                     "stepped: mov $2, %%ecx\n"
                     "1: dec %%ecx; jnz 1b\n"
                     "call 2f; lea 3f(%%rip), %%rax; jmp *%%rax\n"
                     "2: ret\n"
                     "3: mov $39, %%eax; syscall; nop\n"
                     "pushfq; popfq\n"
                     "pushfq; mov (%%rsp), %0; andq $~0x100, (%%rsp); popfq; nop"
                     : "=r"(pushed)
                     :
                     : "rax", "rcx", "r11", "cc", "memory");
    printf("pushf saw %lx\n", pushed & TRAP_FLAG);
    for (int i = 0; i < trap_count; i++)
        printf("at %ld: %lx %ld %ld %ld\n", traps[i].offset, traps[i].flag, traps[i].is_named, traps[i].code, traps[i].number);
}

// A watchpoint: the page is opened for one instruction.
static void open_or_close(int number, siginfo_t *info, void *context)
{
    mprotect((void *)watched, PAGE, number == SIGSEGV ? PROT_READ | PROT_WRITE : PROT_READ);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
    if (number == SIGTRAP)
        traps[trap_count++].offset = *watched;
}

static void watch_a_page(void)
{
    struct sigaction action = {.sa_sigaction = open_or_close, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    watched = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    trap_count = 0;
    for (int round = 1; round <= 2; round++) {
        *watched = round;
        *watched = 10 * round;
        // Long enough for the runtime to go back to whole blocks.
        for (volatile int i = 0; i < 30000; i++)
            ;
    }
    for (int i = 0; i < trap_count; i++)
        printf("stored %ld\n", traps[i].offset);
}

int main(void)
{
    step_through_each_kind_of_instruction();
    watch_a_page();
    return 0;
}
