// An OpenMP sum over pairs of points.
#include <stdio.h>

enum { N = 20000 };
static double x[N], force[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = i * 0.37;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            force[i] += (x[i] - x[j]) * x[j] * 1e-6;
    printf("%.3f\n", force[N / 3]);
    return 0;
}
