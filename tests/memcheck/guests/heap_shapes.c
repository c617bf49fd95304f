// Allocates at random from three sites, and prints what the heap profile must say of each: bytes at the peak, bytes in
// all, and blocks. usage: heap_shapes SEED|threads
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SITES = 3,
       SLOTS = 200,
       ROUNDS = 5000,
       THREADS = 3 };

static struct slot {
    void *volatile block;
    size_t size;
    int site;
} slots[SLOTS];

static size_t live[SITES], at_peak[SITES], total[SITES], blocks[SITES], peak;

static void change(struct slot *slot, int site, size_t size)
{
    live[slot->site] -= slot->size;
    if (site != 2)
        free(slot->block);
    if (site == 0)
        slot->block = malloc(size); // site 0
    else if (site == 1)
        slot->block = calloc(1, size); // site 1
    else
        slot->block = realloc(slot->block, size); // site 2
    *slot = (struct slot){slot->block, size, site};
    live[site] += size;
    total[site] += size;
    blocks[site]++;
    if (live[0] + live[1] + live[2] > peak) {
        peak = live[0] + live[1] + live[2];
        memcpy(at_peak, live, sizeof live);
    }
}

static void *churn(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        void *volatile block = malloc(24); // the churn
        free(block);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    int thread_count = strcmp(argv[argc - 1], "threads") ? 0 : THREADS;
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    srand(atoi(argv[argc - 1]));
    for (int round = 0; round < ROUNDS; round++) {
        struct slot *slot = &slots[rand() % SLOTS];
        int site = rand() % SITES, most = rand() % 50 ? 2000 : 300000;
        change(slot, site, 1 + rand() % most);
    }
    for (int i = 0; i < SLOTS; i++)
        free(slots[i].block);
    for (int site = 0; site < SITES; site++)
        printf("%zu %zu %zu\n", at_peak[site], total[site], blocks[site]);
    return 0;
}
