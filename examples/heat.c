// The steady temperature of a square plate with one hot edge, by conjugate gradients on a five-point stencil. Each
// rank owns a strip of rows. It has one planted bug, which natively goes unnoticed: look for BUG.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 192, MAX_STEPS = 1000 };
static const double hot_edge = 100, tolerance = 1e-4;

// A field has the strip's rows, between two ghost rows that hold copies of the neighbours'.
struct strip {
    int rows, above, below;
};

static double *new_field(const struct strip *strip)
{
    double *field = calloc((size_t)(strip->rows + 2) * SIDE, sizeof *field);
    if (!field)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return field;
}

static void exchange_ghost_rows(const struct strip *strip, double *field)
{
    double *last_row = field + strip->rows * SIDE;
    MPI_Sendrecv(field + SIDE, SIDE, MPI_DOUBLE, strip->above, 0, last_row + SIDE, SIDE, MPI_DOUBLE, strip->below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(last_row, SIDE, MPI_DOUBLE, strip->below, 1, field, SIDE, MPI_DOUBLE, strip->above, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void apply_stencil(const struct strip *strip, const double *field, double *result)
{
    for (int y = 1; y <= strip->rows; y++) {
        for (int x = 0; x < SIDE; x++) {
            int i = y * SIDE + x;
            double left = x > 0 ? field[i - 1] : 0, right = x < SIDE - 1 ? field[i + 1] : 0;
            result[i] = 4 * field[i] - left - right - field[i - SIDE] - field[i + SIDE];
        }
    }
}

static double dot(const struct strip *strip, const double *a, const double *b)
{
    double sum = 0;
    for (int i = SIDE; i < (strip->rows + 1) * SIDE; i++)
        sum += a[i] * b[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

// result = a + factor * b
static void add_scaled(const struct strip *strip, double *result, const double *a, double factor, const double *b)
{
    for (int i = SIDE; i < (strip->rows + 1) * SIDE; i++)
        result[i] = a[i] + factor * b[i];
}

// The hot edge is the ghost row below the last strip.
static void heat_bottom_edge(const struct strip *strip, double *temperature)
{
    double *edge = temperature + (strip->rows + 1) * SIDE;
    for (int x = 0; x <= SIDE; x++)
        edge[x] = hot_edge; // BUG: InvalidWrite, one past the end of the row
}

// Returns the number of steps taken.
static int solve(const struct strip *strip, double *temperature)
{
    double *residual = new_field(strip), *direction = new_field(strip), *image = new_field(strip);
    apply_stencil(strip, temperature, image);
    add_scaled(strip, residual, residual, -1, image);
    add_scaled(strip, direction, direction, 1, residual);
    double norm = dot(strip, residual, residual), goal = tolerance * tolerance * norm;
    int steps = 0;
    for (; steps < MAX_STEPS && norm > goal; steps++) {
        exchange_ghost_rows(strip, direction);
        apply_stencil(strip, direction, image);
        double length = norm / dot(strip, direction, image), previous_norm = norm;
        add_scaled(strip, temperature, temperature, length, direction);
        add_scaled(strip, residual, residual, -length, image);
        norm = dot(strip, residual, residual);
        add_scaled(strip, direction, residual, norm / previous_norm, direction);
    }
    free(residual);
    free(direction);
    free(image);
    return steps;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > SIDE) {
        fprintf(stderr, "heat: at most %d ranks\n", SIDE);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    struct strip strip = {
        .rows = SIDE * (rank + 1) / size - SIDE * rank / size,
        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL,
    };

    double *temperature = new_field(&strip);
    if (strip.below == MPI_PROC_NULL)
        heat_bottom_edge(&strip, temperature);
    int steps = solve(&strip, temperature);
    double root_mean_square = sqrt(dot(&strip, temperature, temperature)) / SIDE;
    if (rank == 0)
        printf("heat: %d steps on %d ranks, r.m.s. temperature %.2f\n", steps, size, root_mean_square);
    free(temperature);
    MPI_Finalize();
    return 0;
}
