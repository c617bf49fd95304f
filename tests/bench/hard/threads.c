// An OpenMP sum over pairs of points. usage: threads [ROUNDS]
#include <stdio.h>
#include <stdlib.h>

enum { N = 20000 };
static double x[N], force[N];

int main(int count, char **words)
{
    for (int i = 0; i < N; i++)
        x[i] = i * 0.37;
    for (long round = count > 1 ? strtol(words[1], NULL, 10) : 1; round > 0; round--)
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                force[i] += (x[i] - x[j]) * x[j] * 1e-6;
    printf("%.3f\n", force[N / 3]);
    return 0;
}
