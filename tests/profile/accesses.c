// Touches memory in every way that the cache simulator's inline probes treat apart, in an order that the seed chooses.
// usage: accesses SEED
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)

// Arrays this far apart share their hints.
enum { PERIOD = 1 << 20, LENGTH = 3 * PERIOD / sizeof(double), SMALL_BLOCKS = 2000 };

static uint64_t state;
static double *large, *small[SMALL_BLOCKS];
static volatile int first_global, second_global;
static _Thread_local volatile long own[40];

static uint64_t below(uint64_t limit)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % limit;
}

// With room for `reach` elements on either side.
static double *somewhere(size_t reach)
{
    size_t place = below(2) ? below(LENGTH - 2 * reach) : below(3) * (PERIOD / sizeof(double));
    return large + reach + place % (LENGTH - 2 * reach);
}

APART static void triad(double *restrict to, const double *a, const double *b, long count)
{
    for (long i = 0; i < count; i++)
        to[i] = a[i] + 3 * b[i];
}

APART static void stride(double *to, const double *from, long step, long count)
{
    for (; count > 0; count--, from += step)
        *to += *from;
}

// Its runs are long at first and then short, so that it is translated in both ways.
APART static void scale(double *numbers, long count)
{
    for (long i = count; i-- > 0;)
        numbers[i] /= 2;
}

APART static void chase(long count)
{
    for (; count > 0; count--) {
        size_t index = below(below(4) ? 40 : SMALL_BLOCKS);
        small[index][index % 2] += large[below(LENGTH)] + first_global + (double)own[index % 40];
        second_global = (int)index;
    }
}

APART static void replace_blocks(void)
{
    size_t index = below(SMALL_BLOCKS);
    free(small[index]);
    small[index] = below(2) ? calloc(2 + below(30), sizeof(double)) : calloc(2, sizeof(double));
}

APART static long descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile long frame[11];
    frame[depth % 11] = depth;
    return depth ? descend(depth - 1) + frame[depth % 11] : 0;
}

#ifdef __x86_64__
APART static void repeat(size_t size, int backward)
{
    void *to = somewhere(size), *from = somewhere(size), *filled = somewhere(size);
    size_t words = size / 8;
    if (backward)
        __asm__ volatile("std; rep movsq; cld" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    else
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    __asm__ volatile("rep stosq" : "+D"(filled), "+c"(words) : "a"(0) : "memory");
}

APART static void unusual_instructions(void)
{
    static _Alignas(16) char saved[512];
    __asm__ volatile("fxsave %0" : "=m"(saved));
    // The flags are live at these loads, and the second address is not known any earlier.
    const double *address = somewhere(64);
    __asm__ volatile("cmp %0, %0; mov (%0), %%rax; lea 200(%0), %0; mov (%0), %%rax; je 1f; ud2; 1:"
                     : "+r"(address)
                     :
                     : "rax", "cc");
    int indexes[4] = {0, (int)below(4000), 8, -(int)below(4000)};
    long mask[4] = {-1, -(long)below(2), 0, -1};
    if (__builtin_cpu_supports("avx2"))
        __asm__ volatile(
            "vmovdqu %1, %%xmm1; vmovdqu %2, %%ymm2; vgatherdpd %%ymm2, (%0, %%xmm1, 8), %%ymm0; vzeroupper"
            :
            : "r"(somewhere(4000)), "m"(indexes), "m"(mask)
            : "xmm0", "xmm1", "xmm2");
}
#endif

static void *work(void *nothing)
{
    for (int turn = 0; turn < 150; turn++) {
        long count = 1 + (long)below(below(3) ? 3000 : 40);
        triad(large + below(1000), somewhere(5000) + 2000, somewhere(5000) + 2000, count % 1000);
        stride(small[below(40)], somewhere(60000), (long)below(41) - 20, count);
        for (int run = 0; run < (turn < 50 ? 1 : 20); run++)
            scale(somewhere(3000), turn < 50 ? 3000 : 9);
        chase(count % 200);
        replace_blocks();
        descend((int)below(600));
#ifdef __x86_64__
        repeat(below(2) ? count : 13 * count, (int)below(2));
        unusual_instructions();
#endif
    }
    return nothing;
}

int main(int count, char **words)
{
    state = count > 1 ? strtoul(words[1], NULL, 10) : 1;
    large = calloc(LENGTH, sizeof *large);
    for (size_t i = 0; i < SMALL_BLOCKS; i++)
        small[i] = i % 3 ? calloc(2 + i % 20, sizeof(double)) : calloc(2, sizeof(double));
    work(NULL);
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child)
        _exit(descend(500) < 0); // NOLINT(clang-analyzer-unix.Vfork)
    waitpid(child, NULL, 0);
    work(NULL);
    // The second thread inherits the first's translations.
    for (int turn = 0; turn < 2; turn++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
