// build: g++ -O0 -g -w -pthread
// run: --show-leak-kinds=definite,indirect,possible
// One leak of each kind, beside blocks that are held in ways that only look like leaks.
// EXPECT: any(f['headline'].startswith('48 (16 direct, 32 indirect) bytes in 1 blocks are definitely lost') for f in json['findings'])
// EXPECT: [f['severity'] for f in json['findings'] if f['kind'] == 'Leak_PossiblyLost'] == ['warning']
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

struct Link {
    Link *next;
    long value;
};
struct Counted {
    ~Counted() {}
    long value;
};
struct First {
    virtual ~First() {}
    long a;
};
struct Second {
    virtual ~Second() {}
    long b;
};
struct Both : First, Second {
};

static char *inside;
static Counted *array;
static Second *base;
static void *undefined_copy;
static sem_t holding;

static void *hold(void *)
{
    void *volatile held = malloc(11);
    sem_post(&holding);
    while (held) pause();
    return NULL;
}

static void *drop(void *)
{
    void *volatile deep[100];
    deep[0] = malloc(12); // BUG: Leak_DefinitelyLost
    return NULL;
}

static void leak()
{
    Link *head = new Link;                      // BUG: Leak_DefinitelyLost
    head->next = new Link{new Link{head}};      // BUG: Leak_IndirectlyLost
    inside = (char *)malloc(100), inside += 50; // BUG: Leak_PossiblyLost
    undefined_copy = malloc(13);                // BUG: Leak_DefinitelyLost
    VALGRIND_MAKE_MEM_UNDEFINED(&undefined_copy, sizeof undefined_copy);
    void **freed = (void **)malloc(8);
    *freed = malloc(14); // BUG: Leak_DefinitelyLost
    free(freed);

    array = new Counted[5];
    base = new Both;
    void **sparse = (void **)mmap(NULL, 1UL << 32, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    sparse[1 << 28] = malloc(15);
    mprotect(sparse, 1UL << 32, PROT_READ);
}

int main()
{
    pthread_t thread;
    sem_init(&holding, 0, 0);
    pthread_create(&thread, NULL, hold, NULL);
    sem_wait(&holding);
    pthread_create(&thread, NULL, drop, NULL);
    pthread_join(thread, NULL);
    leak();
    return 0;
}
