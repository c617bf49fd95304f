// Gauss-Seidel sweeps and vector updates on a 27-point sparse matrix: loops over heap arrays, through indexes.
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 40, ROWS = SIDE * SIDE * SIDE, WIDEST_ROW = 27, SWEEPS = 150 };

struct matrix {
    int *starts, *columns;
    double *values;
};

static int add_row(struct matrix matrix, int row, int used)
{
    for (int near = 0; near < WIDEST_ROW; near++) {
        int column = row + (near / 9 - 1) * SIDE * SIDE + (near / 3 % 3 - 1) * SIDE + near % 3 - 1;
        if (column >= 0 && column < ROWS) {
            matrix.columns[used] = column;
            matrix.values[used++] = column == row ? WIDEST_ROW : -1;
        }
    }
    return used;
}

static void sweep(struct matrix matrix, const double *right, double *solution)
{
    for (int row = 0; row < ROWS; row++) {
        double rest = right[row];
        for (int at = matrix.starts[row]; at < matrix.starts[row + 1]; at++)
            rest -= matrix.values[at] * solution[matrix.columns[at]];
        solution[row] += rest / WIDEST_ROW;
    }
}

int main(void)
{
    struct matrix matrix = {calloc(ROWS + 1, sizeof(int)), calloc(ROWS, WIDEST_ROW * sizeof(int)),
                            calloc(ROWS, WIDEST_ROW * sizeof(double))};
    double *right = calloc(ROWS, sizeof *right), *solution = calloc(ROWS, sizeof *solution);
    for (int row = 0; row < ROWS; row++)
        matrix.starts[row + 1] = add_row(matrix, row, matrix.starts[row]);
    for (int round = 0; round < SWEEPS; round++) {
        for (int row = 0; row < ROWS; row++)
            right[row] = 1 + solution[row] / 64;
        sweep(matrix, right, solution);
    }
    printf("%.6f\n", solution[ROWS / 2]);
    free(matrix.starts), free(matrix.columns), free(matrix.values), free(right), free(solution);
    return 0;
}
