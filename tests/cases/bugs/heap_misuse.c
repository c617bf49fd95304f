// build: gcc -O0 -g -w -fno-builtin -pthread
// Bad frees, sizes and accesses, and what each report says of the address.
// EXPECT: all(any(text in f['detail'] for f in json['findings']) for text in ["8 bytes inside a block of size 40 alloc'd", "is on thread 1's stack", "is on thread 2's stack", '4 bytes inside data symbol "table"', "1 bytes before a block of size 40 alloc'd", "30 bytes after a block of size 40 alloc'd", "0 bytes after a block of size 3,000,000 alloc'd", "70 bytes inside a block of size 3,000,000 free'd", "0 bytes inside a block of size 40 free'd", "0 bytes after a block of size 0 alloc'd", "is not stack'd, malloc'd or (recently) free'd"])
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static int table[4];
static volatile char seen;

static void *worker(void *unused)
{
    free(&unused); // BUG: InvalidFree
    return NULL;
}

int main(void)
{
    char *small = malloc(40), *neighbour = malloc(40), *large = malloc(3000000), *empty = malloc(0), local;
    free(small + 8);                     // BUG: InvalidFree
    free(&local);                        // BUG: InvalidFree
    free(&table[1]);                     // BUG: InvalidFree
    assert(!realloc((void *)0x1230, 5)); // BUG: InvalidFree
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);

    seen = small[-1];   // BUG: InvalidRead
    small[70] = 1;      // BUG: InvalidWrite
    empty[0] = 1;       // BUG: InvalidWrite
    large[3000000] = 1; // BUG: InvalidWrite
    free(large);
    seen = large[70]; // BUG: InvalidRead
    char *moved = realloc(small, 41);
    small[0] = 1; // BUG: InvalidWrite

    errno = 0;
    assert(!malloc(-5) && errno == ENOMEM); // BUG: FishyValue
    assert(!calloc(-1, 2));                 // BUG: FishyValue
    assert(!realloc(moved, -1));            // BUG: FishyValue
    size_t *unset = malloc(sizeof *unset);
    free(malloc(*unset & 7)); // BUG: UninitCondition
    free(unset), free(moved), free(neighbour), free(empty);
    return 0;
}
