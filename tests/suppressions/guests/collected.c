// Has Boehm's collector scan two threads' stacks, which hold undefined words and a stale pointer into its heap. With
// an argument, it also decides something by an undefined value itself.
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <valgrind/memcheck.h>

void GC_init(void), GC_gcollect(void), *GC_malloc(size_t);
int GC_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *), GC_pthread_join(pthread_t, void **);

static sem_t started, collected;

static void *wait_for_collection(void *unused)
{
    sem_post(&started);
    while (sem_wait(&collected)) continue;
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    sem_init(&started, 0, 0), sem_init(&collected, 0, 0);
    GC_init();
    void *volatile stale = GC_malloc(64);
    VALGRIND_MAKE_MEM_UNDEFINED(&stale, sizeof stale);
    GC_pthread_create(&thread, NULL, wait_for_collection, argv);
    sem_wait(&started);
    GC_gcollect();
    sem_post(&collected);
    GC_pthread_join(thread, NULL);
    if (argc > 1 && stale) GC_gcollect();
    return 0;
}
