// build: gcc -O2 -g -fno-tree-vectorize -lm
// Shapes that optimised loops take, each run once within its array and once too far.
#include <math.h>
#include <stdio.h>

#define APART __attribute__((noipa))

enum { POINTS = 10,
       AXES = 7 };
static double points[POINTS][AXES], spare[64] __attribute__((used));
static double few[POINTS * AXES - 1], more[64] __attribute__((used));

// The call for a negative root makes the compiler keep the pointer on the stack.
APART static double sum_roots(const double *numbers, int count)
{
    double sum = 0;
    for (const double *end = numbers + count; numbers != end; numbers++)
        sum += sqrt(*numbers); // BUG: InvalidRead
    return sum;
}

// Only the last round of the last inner loop is wrong, and that loop has no test of its own.
APART static double sum_components(const double *numbers, int count)
{
    double sum = 0;
    for (int point = 0; point < count; point++)
#pragma GCC unroll 1
        for (int axis = 0; axis < AXES; axis++)
            sum += numbers[point * AXES + axis] * axis; // BUG: InvalidRead
    return sum;
}

// The same vector in each round of the outer loop.
APART static double project(const double *direction, int count)
{
    double sum = 0;
    for (int point = 0; point < count; point++)
#pragma GCC unroll 1
        for (int axis = 0; axis < AXES; axis++)
            sum += points[point][axis] * direction[axis]; // BUG: InvalidRead
    return sum;
}

// Each row starts where the pointer has ended the row before.
APART static double sum_rows(const double *next, int rows, int length)
{
    double sum = 0;
    for (int row = 0; row < rows; row++) {
        const double *end = next + length;
        do
            sum += *next++; // BUG: InvalidRead
        while (next != end);
    }
    return sum;
}

// More walks in one loop than its entry has room to test.
#define FOUR(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3)
#define SIXTEEN(DO, n) FOUR(DO, n##0) FOUR(DO, n##1) FOUR(DO, n##2) FOUR(DO, n##3)
#define EACH_FIELD(DO) SIXTEEN(DO, a) SIXTEEN(DO, b) SIXTEEN(DO, c) SIXTEEN(DO, d)
#define DECLARE(name) volatile double field_##name[POINTS];
#define ADD(name) sum += field_##name[i];
EACH_FIELD(DECLARE)

APART __attribute__((optimize("O0"))) static double sum_fields(int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        EACH_FIELD(ADD)
    }
    return sum;
}

int main(void)
{
    double sum = sum_roots(points[0], POINTS * AXES) + sum_components(points[0], POINTS) +
                 project(few + POINTS * AXES - 1 - AXES, POINTS) + sum_rows(points[0], POINTS, AXES) + sum_fields(0) +
                 sum_fields(POINTS);
    volatile double wrong = sum_roots(few, POINTS * AXES) + sum_components(few, POINTS) +
                            project(few + POINTS * AXES - AXES, POINTS) + sum_rows(points[0], POINTS + 1, AXES);
    (void)wrong;
    printf("%g\n", sum);
    return 0;
}
