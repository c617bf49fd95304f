// Kernels for tests/bench/variables. They make short loops and small copies, where checking bounds costs most.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { SIDE = 64 };

static double grid[SIDE][SIDE], next[SIDE][SIDE];
static volatile int side = SIDE, three = 3;

APART static void relax(double (*to)[SIDE], double (*from)[SIDE], int n)
{
    for (int j = 1; j < n - 1; j++)
        for (int i = 1; i < n - 1; i++)
            to[j][i] = 0.25 * (from[j][i - 1] + from[j][i + 1] + from[j - 1][i] + from[j + 1][i]) + 1;
}

APART static double dot(const double *x, const double *y, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static double rows(void)
{
    relax(next, grid, side);
    relax(grid, next, side);
    return grid[5][5];
}

static double indexes(void)
{
    for (int j = 0; j < SIDE; j++)
        for (int i = 0; i < SIDE; i++)
            grid[j][i] = next[i][j] + next[j][(i * 7) % SIDE];
    return grid[5][5];
}

static double variable_lengths(void)
{
    int n = side;
    double from[n], to[n];
    memcpy(from, grid, sizeof from);
    for (int j = 0; j < n; j++)
        for (int i = 1; i < n; i++)
            to[i] = from[i] + from[i - 1] * j;
    return to[5];
}

static double short_loops(void)
{
    double a[3] = {1, 2, 3}, b[3] = {4, 5, 6}, sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += dot(a, b, three) + dot(b, a, three);
    return sum;
}

// A loop with no count is tested in each round, once it has been given a variable.
APART static long find(const char *text, char wanted)
{
    long i = 0;
    while (text[i] != wanted)
        i++;
    return i;
}

static double searches(void)
{
    static char line[] = "the quick brown fox jumps over the lazy dog";
    long sum = 0;
    for (int i = 0; i < 200; i++)
        sum += find(line, (char)('a' + i % 26));
    return (double)sum;
}

static double copies(void)
{
    char from[SIDE] = "", to[SIDE];
    for (int i = 0; i < 200; i++)
        memcpy(to, from, side);
    return to[1];
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        double (*run)(void);
    } kernels[] = {{"rows", rows},
                   {"indexes", indexes},
                   {"variable_lengths", variable_lengths},
                   {"short_loops", short_loops},
                   {"searches", searches},
                   {"copies", copies}};
    double sum = 0;
    for (size_t i = 0; count == 3 && i < sizeof kernels / sizeof *kernels; i++)
        for (long left = strcmp(words[1], kernels[i].name) ? 0 : strtol(words[2], NULL, 10); left > 0; left--)
            sum += kernels[i].run();
    printf("%g\n", sum);
    return 0;
}
