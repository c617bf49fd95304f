// build: gcc -O1 -g
// Instructions that move undefined bits about fault on a protected page, and run again once a handler has opened it.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static long *page;

static void open_page(int number)
{
    mprotect(page, 1, PROT_READ | PROT_WRITE); // NOLINT(bugprone-signal-handler): a plain system call
}

int main(void)
{
    page = valloc(getpagesize());
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_page}, NULL);
    mprotect(page, 1, PROT_READ);
    page[1] = 5;

    // The load replaces its own address, which would be undefined the second time.
    long *pointer = page, seven = 7;
    mprotect(page, 1, PROT_NONE);
    __asm__ volatile("mov (%0), %0"
                     : "+r"(pointer)
                     :
                     : "memory");

    // Twice would swap the bits back.
    mprotect(page, 1, PROT_READ);
    __asm__ volatile("xchg %0, %1"
                     : "+r"(seven), "+m"(page[0]));
    printf("%ld %ld\n", page[0], page[1]);
    free(page);
}
