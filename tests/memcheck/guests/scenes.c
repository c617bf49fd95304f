// Plays the scene that its argument names.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#include "resident.h"

static void *kept;
static volatile char seen;

static void lose(int count)
{
    while (count--)
        kept = malloc(1000);
    kept = NULL;
}

static void leak(void)
{
    lose(3);
    kept = malloc(24);
    free(malloc(5));
}

static void leak_twice(void)
{
    for (int round = 0; round < 3; round++) {
        lose(round % 2 ? 0 : 2);
        VALGRIND_DO_ADDED_LEAK_CHECK;
    }
}

static void hit_guard(void)
{
    char *guard = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guard[7] = 1;
}

static void fill_address_space(void)
{
    int count = 0;
    for (void **block; (block = malloc(50 << 20)); count++)
        *block = kept, kept = block;
    assert(errno == ENOMEM && count > 4);
    for (void *next; kept; kept = next)
        next = *(void **)kept, free(kept);
}

static void descend(int depth)
{
    char frame[1 << 20];
    frame[0] = 1;
    if (depth)
        descend(depth - 1);
    else if (write(1, memset(frame, 'x', 8192), 8192) == 8192 && frame[9000] == 7) // never written
        seen = 1;
}

static void go_deep(void)
{
    descend(300);
}

static void overrun_far(void)
{
    char *first = malloc(8), *second = malloc(8);
    first[200] = 1;
    free(first), free(second);
}

static void overrun_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, (void *(*)(void *))overrun_far, NULL);
    pthread_join(thread, NULL);
}

static void copy_undefined(void)
{
    char from[100], to[100];
    memcpy(to, from, sizeof to - seen);
    if (to[50] == 7)
        seen = 1;
}

// Waits for the shadow to be given back, which must lose neither an undefined byte nor the chance of a new one.
static void fill_array(void)
{
    enum { SIZE = 64 << 20,
           HOLE = SIZE / 3 };
    long before = resident_bytes();
    char *array = malloc(SIZE);
    memset(array, 1, HOLE), memset(array + HOLE + 1, 1, SIZE - HOLE - 1);
    for (int tries = 0; resident_bytes() - before > SIZE / 2 * 3; tries++)
        assert(tries < 6000), usleep(10000);
    array[2 * HOLE] = array[HOLE];
    if (array[2 * HOLE] == 7) // still undefined
        seen = 1;
    free(array);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"leak", leak}, {"leak_twice", leak_twice}, {"hit_guard", hit_guard}, {"go_deep", go_deep}, {"fill_address_space", fill_address_space}, {"overrun_far", overrun_far}, {"overrun_in_thread", overrun_in_thread}, {"copy_undefined", copy_undefined}, {"fill_array", fill_array}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(words[1], scenes[i].name))
            return scenes[i].play(), 0;
    return 2;
}
