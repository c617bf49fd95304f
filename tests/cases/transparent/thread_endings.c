// build: gcc -O1 -g -pthread
// needs: kernel
// Threads end in every way: cancelled in a system call and in a spin, dying with a robust mutex held, and outliving
// the first thread. setuid reaches them all.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t robust;
static atomic_int started, cleaned;
static pthread_t first;

static void clean_up(void *unused)
{
    cleaned += !unused;
}

static void *wait_for_ever(void *spins)
{
    pthread_cleanup_push(clean_up, NULL);
    if (spins)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (started++; spins;)
        continue;
    for (;;)
        pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&robust);
    return unused;
}

static void *outlive(void *unused)
{
    pthread_join(first, NULL);
    printf("cleaned %d\n", cleaned);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    void *result = NULL;
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, wait_for_ever, i ? &first : NULL);
    while (started < 2)
        usleep(1000);
    assert(setuid(getuid()) == 0);
    for (int i = 0; i < 2; i++)
        assert(!pthread_cancel(threads[i]) && !pthread_join(threads[i], &result) && result == PTHREAD_CANCELED);

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_create(&threads[0], NULL, die_holding, NULL);
    pthread_join(threads[0], NULL);
    assert(pthread_mutex_lock(&robust) == EOWNERDEAD);

    first = pthread_self();
    pthread_create(&threads[0], NULL, outlive, NULL);
    pthread_exit(NULL);
}
