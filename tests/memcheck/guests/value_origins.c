// Asks for the origins of values that have been copied in many ways. Each question's line names, after "from", the
// mark on the line that is the right answer.
#include <fcntl.h>
#include <mpigrind.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa))

struct point {
    double x, y, z, weight;
};

APART static double energy(double mass)
{
    return mass * mass + 1; // mark product
}

APART static void place(struct point *point, double x)
{
    point->x = x * 3; // mark scaled
    point->y = energy(x);
    point->z = point->weight = point->y;
}

APART static void assign(struct point *to, const struct point *from)
{
    *to = *from;
}

APART static int next(int count)
{
    return count + 1; // mark sum
}

APART static long widen(int value)
{
    return value;
}

APART static int invert(int value)
{
    return ~value; // mark inverse
}

APART static int choose(int which, int first, int second)
{
    return which ? first : second;
}

int main(int count, char **words)
{
    (void)words;
    struct point first, second, *many = malloc(100 * sizeof *many);
    place(&first, count);
    assign(&second, &first);
    memcpy(&many[3], &second, sizeof second);
    memmove(&many[4], &many[3], count * sizeof second);
    struct point *more = realloc(many, 200 * sizeof *many);
    MPIGRIND_PRINT_ORIGIN(more[4].x);      // from scaled
    MPIGRIND_PRINT_ORIGIN(more[4].weight); // from product

    int number = next(count), inverted = invert(number), chosen = choose(count, inverted, number);
    long wide = widen(number);
    MPIGRIND_PRINT_ORIGIN(wide);   // from sum
    MPIGRIND_PRINT_ORIGIN(chosen); // from inverse

    char bytes[2], byte;
    int descriptor = open("/dev/zero", O_RDONLY);
    if (read(descriptor, bytes, sizeof bytes) != sizeof bytes) // mark input
        abort();
    byte = bytes[1];
    MPIGRIND_PRINT_ORIGIN(byte); // from input

    int *unset = malloc(sizeof *unset); // mark allocation
    MPIGRIND_PRINT_ORIGIN(*unset);      // from allocation
    free(unset);
    free(more);
    return 0;
}
