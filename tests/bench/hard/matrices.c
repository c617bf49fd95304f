// A matrix product that the compiler turns into AVX2 and FMA.
#include <stdio.h>

enum { N = 256, ROUNDS = 40 };
static double a[N][N], b[N][N], c[N][N];

int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = b[j][i] = (i + 2 * j) % 7;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < N; i++)
            for (int k = 0; k < N; k++)
                for (int j = 0; j < N; j++)
                    c[i][j] += a[i][k] * b[k][j];
    printf("%.0f\n", c[N / 2][N / 3]);
    return 0;
}
