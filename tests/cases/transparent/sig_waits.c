// build: gcc -O1 -g -pthread
// Signals and blocking calls: SA_RESTART resumes a read, its absence gives EINTR, a handler that ends sigsuspend or
// pselect runs under the wait's mask, and a blocked SIGSEGV that is sent waits its turn.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/time.h>
#include <unistd.h>

static int ends[2];
static volatile int ticks, saw_other_blocked, segvs;

static void on_alarm(int number)
{
    if (++ticks == 3 && write(ends[1], "x", 1) != 1)
        _exit(number);
}

static void on_user(int number)
{
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    saw_other_blocked += sigismember(&now, SIGUSR2) && sigismember(&now, number);
}

static void on_segv(int number)
{
    segvs += number == SIGSEGV;
}

int main(void)
{
    char byte = 0;
    assert(pipe(ends) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    assert(read(ends[0], &byte, 1) == 1 && ticks >= 3);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    assert(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);

    sigset_t blocked, waiting, after;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGSEGV);
    sigemptyset(&waiting);
    sigaddset(&waiting, SIGUSR2);
    signal(SIGUSR1, on_user);
    signal(SIGSEGV, on_segv);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    raise(SIGUSR1);
    assert(sigsuspend(&waiting) == -1 && errno == EINTR);
    raise(SIGUSR1);
    assert(pselect(0, NULL, NULL, NULL, NULL, &waiting) == -1 && errno == EINTR);
    sigprocmask(SIG_BLOCK, NULL, &after);
    assert(saw_other_blocked == 2 && sigismember(&after, SIGUSR1) && !sigismember(&after, SIGUSR2));

    raise(SIGSEGV);
    assert(segvs == 0);
    sigprocmask(SIG_UNBLOCK, &blocked, NULL);
    printf("%d\n", segvs);
    return segvs != 1;
}
