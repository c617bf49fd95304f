// The program that profiling.py measures. Its first argument chooses what it does.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/callgrind.h>

#define OPAQUE __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)

enum { SIDE = 256 };

_Alignas(64) double from[SIDE][SIDE], to[SIDE][SIDE];
static _Alignas(64) long histogram[1 << 15];
static volatile long total;

OPAQUE static void kernel(void)
{
    total++; // the kernel's line
}

OPAQUE static void repeat(long count)
{
    for (long i = 0; i < count; i++)
        kernel();
}

OPAQUE static void step(long count)
{
    repeat(count);
}

static void *worker(void *count)
{
    repeat((long)count);
    return NULL;
}

static void in_thread(long count)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, (void *)count);
    pthread_join(thread, NULL);
}

static void phases(void)
{
    repeat(1000);
    CALLGRIND_ZERO_STATS;
    repeat(10);
    in_thread(5);
    CALLGRIND_DUMP_STATS_AT("set-up");
    repeat(20);
    CALLGRIND_DUMP_STATS;
    repeat(30);
}

static void steps(void)
{
    for (long i = 1; i <= 3; i++) {
        in_thread(100 * i);
        step(i);
    }
}

static void toggles(void)
{
    for (int i = 0; i < 500; i++) {
        repeat(2);
        CALLGRIND_TOGGLE_COLLECT;
        repeat(7);
        CALLGRIND_TOGGLE_COLLECT;
    }
}

struct pair {
    long first, second;
};

struct triple {
    long values[3];
};

OPAQUE static struct triple scaled(short factor, double weight, unsigned char flag, const volatile long *place)
{
    kernel();
    return (struct triple){{factor, (long)weight, flag + *place}};
}

OPAQUE static long summed(long start, struct pair pair, long end)
{
    return start + pair.first + pair.second + end + scaled(-3, 2.5, 200, &total).values[0];
}

OPAQUE static void transpose(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            to[j][i] = from[i][j];
}

OPAQUE static void scatter(void)
{
    unsigned seed = 1;
    for (int i = 0; i < 100000; i++)
        histogram[rand_r(&seed) % (1 << 15)] += 1;
}

OPAQUE static int compare(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) - (*(const long *)left < *(const long *)right);
}

OPAQUE static long fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void kernels(void)
{
    transpose();
    scatter();
    qsort(histogram, 5000, sizeof *histogram, compare);
    total = fibonacci(20) + (long)to[1][1];
}

static void arguments(void)
{
    printf("%p\n", (const volatile void *)&total);
    total = summed(1L << 40, (struct pair){1, 2}, 3);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {
        {"phases", phases}, {"steps", steps}, {"toggles", toggles}, {"kernels", kernels}, {"arguments", arguments}};
    for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; i++) {
        if (!strcmp(argv[1], parts[i].name)) {
            parts[i].run();
            return 0;
        }
    }
    return 2;
}
