// build: clang -O0 -g -fno-builtin -w
// Clang gives an array of variable length a list of locations, which must not make its function pass for optimised.
// EXPECT: sorted(f['detail'].split(': ')[-1] for f in json['findings']) == ['fixed[4] of 4', 'row[5] of 5', 'table[3][0] of 3 x 5']
#include <string.h>

static void clear(int *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = 0; // BUG: InvalidWrite
}

int main(int count, char **words)
{
    int before = 0, fixed[4] = {0}, rows = count + 2, columns = count + 4;
    int above[8 * rows], row[columns], table[rows][columns];
    clear(above, 8 * rows);
    clear(row, columns + 1);
    clear(table[0], rows * columns);
    table[rows][0] = 1;       // BUG: InvalidWrite
    before = fixed[rows + 1]; // BUG: InvalidRead
    return 0;
}
