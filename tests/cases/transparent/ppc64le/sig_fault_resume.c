// build: gcc -O2 -g
// instead of: sig_fault_resume.c
// needs: kernel
// Handlers for SIGSEGV, SIGBUS, SIGILL and SIGTRAP see the exact PC, address and registers of the fault, then resume:
// by retrying the instruction, or by editing the saved context.
#define _GNU_SOURCE
#include <asm/ptrace.h>
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "asm_functions.h"

long do_store(char *), do_update(char *), do_reserve(char *), do_unaligned(char *), do_illegal(void), do_trap(void);
extern char at_store[], at_update[], at_reserve[], at_unaligned[], at_illegal[], at_trap[];
#define BEFORE "li 10,5; addi 10,10,2; mtctr 10; mtvsrd 1,10\n"
FUNCTION(do_store, BEFORE "at_store: std 10,24(3); mr 3,10; li 10,99; blr");
FUNCTION(do_update, BEFORE "mr 4,3; at_update: stdu 10,24(3); subf 3,4,3; blr");
FUNCTION(do_reserve, BEFORE "addi 3,3,24; at_reserve: ldarx 4,0,3; addi 4,4,1; stdcx. 4,0,3; bne at_reserve; mr 3,4; blr");
FUNCTION(do_unaligned, BEFORE "addi 3,3,25; at_unaligned: ldarx 3,0,3; blr");
FUNCTION(do_illegal, BEFORE "li 3,0; at_illegal: .long 0; blr");
FUNCTION(do_trap, BEFORE "li 3,3; tdeqi 3,4; at_trap: tdeqi 3,3; mfvsrd 3,1; blr");

static char *page;
static volatile struct {
    char *pc, *address, *dar;
    long r10, ctr, f1, count;
} seen;

static void on_fault(int number, siginfo_t *info, void *context)
{
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    unsigned long *registers = state->gp_regs, *reals = (unsigned long *)state->fp_regs;
    if (++seen.count > 20) _exit(2);
    seen.pc = (char *)registers[PT_NIP], seen.dar = (char *)registers[PT_DAR], seen.address = info->si_addr;
    seen.r10 = registers[10], seen.ctr = registers[PT_CTR], seen.f1 = reals[1];
    if (number == SIGSEGV) mprotect(page, 1, PROT_READ | PROT_WRITE);
    if (number == SIGBUS) registers[3]--;
    if (number == SIGILL) registers[PT_NIP] += 4, registers[3] = 11;
    if (number == SIGTRAP) registers[PT_NIP] += 4, reals[1] = 12;
}

static void check(const char *name, long result, long wanted, char *pc, char *address)
{
    printf("%s: result %ld, pc offset %ld, r10 %ld, ctr %ld, f1 %ld\n", name, result, seen.pc - pc, seen.r10, seen.ctr, seen.f1);
    assert(result == wanted && seen.pc == pc && seen.r10 == 7 && seen.ctr == 7 && seen.f1 == 7);
    assert(seen.address == address && (address == pc || seen.dar == address));
}

static char *protected_page(int protection)
{
    assert(mprotect(page, 1, protection) == 0);
    return page;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP};
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 0; i < 4; i++) sigaction(numbers[i], &action, NULL);
    page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check("store", do_store(page), 7, at_store, page + 24);
    check("update", do_update(protected_page(PROT_READ)), 24, at_update, page + 24);
    check("reserve", do_reserve(protected_page(PROT_NONE)), 8, at_reserve, page + 24);
    check("conditional store", do_reserve(protected_page(PROT_READ)), 9, at_reserve + 8, page + 24);
    check("unaligned", do_unaligned(page), 9, at_unaligned, page + 25);
    check("illegal", do_illegal(), 11, at_illegal, at_illegal);
    check("trap", do_trap(), 12, at_trap, at_trap);
    return seen.count != 7;
}
