// build: gcc -O0 -g -w -pthread -fno-builtin -fno-stack-protector -Wl,-z,now
// run: --freelist-vol=2000000
// The commonest hooks start with the guest's thread pointer. Here that is null, so a slow path of theirs that reaches
// the runtime's libc without switching it crashes.
#include <asm/prctl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { BLOCKS = 4000,
       THREADS = 3 };

static char *shared[BLOCKS];

static void use_thread_pointer(long request, void *argument)
{
    long call = SYS_arch_prctl;
    __asm__ volatile("syscall"
                     : "+a"(call)
                     : "D"(request), "S"(argument)
                     : "rcx", "r11", "memory");
}

// Each path is a new stack and a new context.
static char *allocate_by_path(unsigned path, size_t size)
{
    if (path < 2)
        return path ? malloc(size) : calloc(1, size);
    return path % 2 ? allocate_by_path(path / 2, size) : allocate_by_path(path / 2, size + 1);
}

static void churn(unsigned seed)
{
    for (int round = 0; round < 10 * BLOCKS; round++) {
        seed = seed * 1103515245 + 12345;
        size_t size = 8 + (seed >> 8) % (round % 500 ? 16 << round / BLOCKS : 3 << 20);
        char *block = allocate_by_path(seed >> 24, size);
        memset(block, 'a', size < 100 ? size : 100);
        strcpy(block, "abc");
        memcpy(block + 4, block, strlen(block) + 1);
        if (strcmp(block, block + 4) || memcmp(block, block + 4, 4) || !strchr(block, 'c') || !memchr(block, 'b', 3))
            __builtin_trap();
        // Often another thread's block, so that the threads meet at the locks.
        free(__atomic_exchange_n(&shared[round % BLOCKS], block, __ATOMIC_ACQ_REL));
    }
}

static void misuse(void)
{
    size_t *undefined = malloc(sizeof *undefined);
    char *block = calloc(1, 8);
    free(malloc(*undefined & 1));         // BUG: UninitCondition
    block[0] = strlen((char *)undefined); // BUG: UninitCondition
    memset(block, 0, *undefined & 1);     // BUG: UninitCondition
    memset(block, 0, 9);                  // BUG: InvalidWrite
    memcpy(undefined, block + 1, 8);      // BUG: InvalidRead
    memcpy(block, block + 1, 4);          // BUG: Overlap
    free(block + 1);                      // BUG: InvalidFree
    free(block);
    free(undefined);
}

static void *work(void *number)
{
    void *own;
    use_thread_pointer(ARCH_GET_FS, &own);
    use_thread_pointer(ARCH_SET_FS, NULL);
    churn((size_t)number);
    if (!number)
        misuse();
    use_thread_pointer(ARCH_SET_FS, own);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
