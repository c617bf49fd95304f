// build: gcc -O2 -g -fstack-clash-protection -D_FORTIFY_SOURCE=2 -pthread
// Correct uses of stack that has been left, or that only seems to have been: coroutines in local arrays, handlers
// that jump, arrays of variable length in loops, and leaves that point into their red zones.
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#define APART __attribute__((noinline)) static

static volatile int size = 37;
static ucontext_t home, away;
static sigjmp_buf back;
static char *volatile shared;

APART long sum(const char *text)
{
    long total = 0;
    while (*text)
        total += *text++;
    return total;
}

APART long leaf(int index, ...)
{
    volatile int table[12];
    va_list more;
    va_start(more, index);
    for (int i = 0; i < 12; i++)
        table[i] = i * index;
    long result = table[index % 12] + va_arg(more, int);
    va_end(more);
    return result;
}

APART long growing(int rounds)
{
    char *kept = strcpy(alloca(size), "kept");
    long total = 0;
    for (int round = 1; round <= rounds; round++) {
        _Alignas(64) char line[size * round];
        snprintf(line, sizeof line, "%s %*d", kept, round * 30, round);
        total += sum(line) + leaf(round, 1) + (round % 3 ? 0 : growing(round - 1));
    }
    return total + sum(kept);
}

// Its stack lies above the frame that it reads.
static void coroutine(void)
{
    for (;;) {
        if (!sigsetjmp(back, 0))
            siglongjmp(back, 1);
        printf("%ld %zu %ld\n", sum(shared), strlen(shared), growing(2));
        memset(shared, 'z', 100);
        swapcontext(&away, &home);
    }
}

APART long lend_frame(void)
{
    char text[2000] = "lent";
    shared = text;
    swapcontext(&home, &away);
    swapcontext(&home, &away);
    return sum(text);
}

static void jump_back(int number)
{
    printf("%ld\n", sum(shared));
    siglongjmp(back, 1);
}

APART void dive(int depth)
{
    char text[500] = "deep";
    shared = text;
    if (depth)
        dive(depth - 1);
    else
        raise(SIGUSR1);
    puts(text);
}

static void *play(void *nothing)
{
    char coroutine_stack[1 << 16], signal_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    for (volatile int round = 0; round < 2; round++) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_back, .sa_flags = round ? SA_ONSTACK : 0}, NULL);
        if (!sigsetjmp(back, 1))
            dive(5);
        printf("%ld\n", growing(7));
    }
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = coroutine_stack, .ss_size = sizeof coroutine_stack};
    makecontext(&away, coroutine, 0);
    printf("%ld\n", lend_frame());
    return nothing;
}

int main(void)
{
    pthread_t thread;
    play(NULL);
    pthread_create(&thread, NULL, play, NULL);
    return pthread_join(thread, NULL);
}
