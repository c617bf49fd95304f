// The program that made-up records point into. Tests find its lines by their comments.
#include <stdlib.h>

long table[64];

static inline __attribute__((always_inline)) long cell(const long *grid, int index)
{
    return grid[index]; // read
}

static long smooth(const long *grid)
{
    return cell(grid, 1) + table[0];
}

static long *make_grid(void)
{
    return calloc(4, sizeof(long)); // allocate
}

static long solve(const long *grid)
{
    long sum = 0;
    for (int i = 0; i < 3; i++)
        sum += smooth(grid); // iterate
    return sum;
}

int main(void)
{
    long *grid = make_grid(); // set up
    long sum = solve(grid);   // run
    free(grid);
    return sum != 0;
}
