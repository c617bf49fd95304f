// build: gcc -O0 -g -fopenmp
// A nested function and an OpenMP region have arrays whose DWARF types give the slots of their parent's frame.
#include <stdio.h>
#include <string.h>

static double fill(double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i] = i;
    return sum;
}

static double with_region(int rows, int columns)
{
    double own[rows], copied[columns], totals[rows], sum = 0;
    memset(totals, 0, sizeof totals);
    fill(copied, columns);
#pragma omp parallel num_threads(2) private(own) firstprivate(copied) reduction(+ \
                                                                                : sum, totals[:rows])
    {
        sum += fill(own, rows) + fill(copied, columns);
        totals[rows - 1] += own[rows - 1] + copied[columns - 1];
    }
    return sum + totals[rows - 1];
}

static double with_nested_function(int rows, int columns)
{
    double first[rows], second[columns], table[rows][columns];
    typedef double row[columns];
#ifndef __clang__ // the linter cannot parse a nested function
    double nested(int place)
    {
        long ones[6] = {1, 1, 1, 1, 1, 1};
        row one;
        __typeof__(table) same;
        one[columns - 1] = ones[place];
        same[rows - 1][columns - 1] = 1;
        return fill(one, columns) + fill(same[0], rows * columns);
    }
    return fill(first, rows) + fill(second, columns) + nested(1);
#endif
}

int main(void)
{
    double sum = 0;
    for (int rows = 2; rows < 30; rows += 3)
        sum += with_region(rows, 40 - rows) + with_nested_function(rows, 40 - rows);
    printf("%g\n", sum);
    return 0;
}
