// build: gcc -O1 -g -pthread
// needs: ospke
// A thread's rights to protection keys outlast the runtime, and a signal handler has rights of its own. A block that
// only a locked page points to is no leak.
#define _GNU_SOURCE
#include <cpuid.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

static int key;

static void open_on_return(int number, siginfo_t *info, void *context)
{
    enum { XSAVE_LEAF = 0xd,
           PKRU = 9 };
    unsigned size, offset, unused[2];
    __cpuid_count(XSAVE_LEAF, PKRU, size, offset, unused[0], unused[1]);
    uint32_t *saved = (uint32_t *)((char *)((ucontext_t *)context)->uc_mcontext.fpregs + offset);
    printf("signal %d: rights %d, saved %u\n", number, pkey_get(key), *saved >> 2 * key & 3);
    if (number == SIGSEGV) {
        printf("code %d, for the key: %d\n", info->si_code, info->si_pkey == key);
        *saved &= ~(3U << 2 * key);
    }
    pkey_set(key, PKEY_DISABLE_ACCESS | PKEY_DISABLE_WRITE);
}

static void *show_rights(void *where)
{
    printf("%s: rights %d\n", (const char *)where, pkey_get(key));
    return NULL;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = open_on_return, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    void *volatile *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    key = pkey_alloc(0, PKEY_DISABLE_WRITE);
    pkey_mprotect((void *)page, 4096, PROT_READ | PROT_WRITE, key);

    raise(SIGUSR1);
    show_rights("after the handler");
    pthread_t thread;
    pthread_create(&thread, NULL, show_rights, "in a new thread");
    pthread_join(thread, NULL);
    *page = malloc(100);
    show_rights("after the fault");
    pkey_set(key, PKEY_DISABLE_ACCESS);
    return 0;
}
