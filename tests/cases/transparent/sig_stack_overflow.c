// build: gcc -O1 -g -rdynamic
// needs: kernel
// Endless recursion ends in SIGSEGV at the stack's limit, on an alternate stack, and backtrace() sees through the
// signal frame to the function that overflowed.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static sigjmp_buf landing;
static char spare_stack[1 << 17];
static volatile int traced;

__attribute__((noipa)) int sink(int depth)
{
    return depth < 0 ? 0 : sink(depth + 1) * 3 + depth;
}

static void on_overflow(int number)
{
    void *frames[8];
    Dl_info info;
    for (int i = backtrace(frames, 8) - 1; i >= 0; i--)
        traced |= dladdr(frames[i], &info) && info.dli_sname && !strcmp(info.dli_sname, "sink");
    siglongjmp(landing, number);
}

int main(void)
{
    void *first[1];
    struct rlimit limit;
    backtrace(first, 1);
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = 1 << 20;
    setrlimit(RLIMIT_STACK, &limit);
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
    static volatile int overflows;
    if (sigsetjmp(landing, 1))
        overflows++;
    if (overflows < 2)
        sink(0);
    printf("overflows %d, traced %d\n", overflows, traced);
    return !traced;
}
