// build: gcc -O1 -g -w -fno-builtin
// The allocator answers as glibc's does at its edges, errno included, and copes with the patterns that are slow for
// a checker: a buffer grown in small steps, large temporaries, and large blocks that are hardly touched.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CHECK(c)                                        \
    do {                                                \
        if (!(c)) {                                     \
            printf("FAIL line %d: %s\n", __LINE__, #c); \
            exit(1);                                    \
        }                                               \
    } while (0)
#define FAILS(call) CHECK((errno = 0, !(call)) && errno == ENOMEM)

int main(void)
{
    size_t huge = 1UL << 60;
    char *block = strdup("kept");
    void *other = NULL;
    FAILS(malloc(huge));
    FAILS(calloc(huge, 1));
    FAILS(calloc(huge, huge));
    FAILS(realloc(block, huge));
    FAILS(reallocarray(block, huge, huge));
    FAILS(memalign(64, huge));
    FAILS(valloc(huge));
    FAILS(pvalloc(huge));
    CHECK(!strcmp(block, "kept"));
    free(block);
    CHECK(posix_memalign(&other, 64, huge) == ENOMEM && !other);
    CHECK((block = memalign(64, 5)) && (uintptr_t)block % 64 == 0 && malloc_usable_size(NULL) == 0);
    free(block);
    CHECK((block = pvalloc(5)) && (uintptr_t)block % 4096 == 0);
    block[4095] = 1;
    free(block);
    size_t before = mallinfo2().uordblks;
    block = malloc(50000);
    CHECK(mallinfo2().uordblks - before >= 50000 && mallinfo().uordblks >= 50000);
    free(block);

    block = NULL;
    for (size_t size = 1000; size < 20000000; size += 1000) {
        block = realloc(block, size);
        memset(block + size - 1000, (char)(size / 1000), 1000);
    }
    for (size_t size = 19999000; size; size -= 1000)
        CHECK(block[size - 1] == (char)(size / 1000));
    free(block);
    for (int round = 0; round < 200; round++) {
        size_t size = round % 2 ? 600000 : 30000000;
        block = round % 4 == 1 ? calloc(size, 1) : malloc(size);
        CHECK(round % 4 != 1 || !block[size / 2]);
        block[size / 2] = 1;
        free(block);
    }
    puts("ok");
    return 0;
}
