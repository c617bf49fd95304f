// Its second thread makes as many rounds as the argument says. Each has an indirect call, two plain ones and a block of
// 24 bytes, which it copies while it is undefined, so that a checked run goes through precise blocks.
#include <pthread.h>
#include <stdlib.h>

static void one_round(void)
{
    volatile long *block = malloc(24);
    block[1] = block[0]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
    free((void *)block);
}

static void *work(void *rounds)
{
    void (*volatile pointer)(void) = one_round;
    for (long i = 0; i < (long)rounds; i++)
        pointer();
    return NULL;
}

int main(int count, char **words)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)strtol(words[count - 1], NULL, 10));
    return pthread_join(thread, NULL);
}
