// build: gcc -O1 -g -pthread
// Twelve threads run generated code while another replaces it again and again. None may run a version older than
// the one that it has been told of.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

#include "machine_code.h"

enum { THREADS = 12,
       VERSIONS = 60,
       PAGE = 4096 };
static int (*generated)(void);
static atomic_int published, stale;

static void publish(int version)
{
    unsigned char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    write_return(page, version);
    flush_code(page, RETURN_SIZE);
    assert(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
    if (generated)
        assert(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, generated) == generated);
    else
        generated = (int (*)(void))page;
    published = version;
}

static void *follow(void *unused)
{
    for (int known = 0; known < VERSIONS; sched_yield()) {
        known = published;
        for (int i = 0; i < 100; i++)
            stale += generated() < known;
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    publish(1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, follow, NULL);
    for (int version = 2; version <= VERSIONS; version++, sched_yield())
        publish(version);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("stale %d\n", stale);
    return stale != 0;
}
