// build: gcc -O2 -g -pthread
// Load-reserve sequences of each width, with branches out of them and loads inside, under contention and timer signals.
// No update is lost, and a conditional store with no reservation fails and writes nothing.
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

enum { THREADS = 3,
       ROUNDS = 20000 };
static struct counts {
    unsigned __int128 quad;
    unsigned long doubleword, largest, step, locked;
    unsigned word, lock;
    unsigned short half;
    unsigned char byte;
} * counts;

static void on_tick(int number) { __atomic_fetch_add(&counts->word, 0, __ATOMIC_RELAXED); }

static void *contend(void *unused)
{
    for (unsigned long i = 1; i <= ROUNDS; i++) {
        unsigned long old, step;
        __atomic_fetch_add(&counts->byte, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&counts->half, 1, __ATOMIC_ACQUIRE);
        __atomic_fetch_add(&counts->word, 1, __ATOMIC_RELEASE);
        __sync_fetch_and_add(&counts->quad, (unsigned __int128)1 << 64 | 1);
        __asm__ volatile("1: ldarx %0,0,%2; ld %1,0(%3); add %0,%0,%1; stdcx. %0,0,%2; bne- 1b"
                         : "=&r"(old), "=&r"(step)
                         : "r"(&counts->doubleword), "b"(&counts->step)
                         : "cr0", "memory");
        __asm__ volatile("1: ldarx %0,0,%1; cmpld %0,%2; bge 2f; stdcx. %2,0,%1; bne- 1b; 2:"
                         : "=&r"(old)
                         : "r"(&counts->largest), "r"(i)
                         : "cr0", "memory");
        __asm__ volatile("1: lwarx %0,0,%1,1; cmpwi %0,0; bne 1b; stwcx. %2,0,%1; bne- 1b; isync"
                         : "=&r"(old)
                         : "r"(&counts->lock), "r"(1)
                         : "cr0", "memory");
        counts->locked++;
        __atomic_store_n(&counts->lock, 0, __ATOMIC_RELEASE);
    }
    return unused;
}

int main(void)
{
    counts = calloc(1, sizeof *counts);
    counts->step = 3;
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, contend, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    signal(SIGALRM, SIG_IGN);

    const unsigned long total = THREADS * ROUNDS;
    assert(counts->byte == total % 256 && counts->half == total && counts->word == total && counts->locked == total);
    assert(counts->doubleword == 3 * total && counts->largest == ROUNDS && counts->quad == ((unsigned __int128)total << 64 | total));
    unsigned long fields;
    __asm__ volatile("1: ldarx %0,0,%1; stdcx. %0,0,%1; bne- 1b; stdcx. %2,0,%1; mfcr %0"
                     : "=&r"(fields)
                     : "r"(&counts->step), "r"(9L)
                     : "cr0", "memory");
    assert(!(fields >> 29 & 1) && counts->step == 3);
    free(counts);
    puts("ok");
    return 0;
}
