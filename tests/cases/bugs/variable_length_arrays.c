// build: gcc -O0 -g -fno-builtin -w
// Arrays whose size is known only at run time, overrun by an index, a callee's loop and calls. Each has a later
// neighbour, or padding, to take the damage.
// EXPECT: {f['variable'] for f in json['findings']} == {'cells', 'line', 'row', 'table', 'weights'}
// EXPECT: any('cells[5] of 5' in f['detail'] for f in json['findings'])
// EXPECT: any('cells[-1] of 5' in f['detail'] for f in json['findings'])
// EXPECT: any('table[3][0] of 3 x 5' in f['detail'] for f in json['findings'])
// EXPECT: any('row[6] of 6' in f['detail'] for f in json['findings'])
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void clear(int *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = 0; // BUG: InvalidWrite
}

// The last call has the array at the same address as the one before, but shorter.
static void clear_row(int length, int count)
{
    long above[length];
    int row[length];
    clear(row, count);
}

static void overrun(int rows, int columns)
{
    char copy[64];
    double above[8 * rows];
    int cells[columns], table[rows][columns];
    float weights[columns];
    char line[columns];
    double below[8 * rows];
    cells[columns - 1] = table[rows - 1][columns - 1] = 1;
    cells[columns] = 2;  // BUG: InvalidWrite
    cells[rows - 4] = 3; // BUG: InvalidWrite
    table[rows][0] = 4;  // BUG: InvalidWrite
    memcpy(copy, weights, sizeof weights);
    memcpy(copy, weights, sizeof weights + 1); // BUG: InvalidRead
    int zeros = open("/dev/zero", O_RDONLY);
    read(zeros, line, columns + 1); // BUG: SyscallParam
    close(zeros);
}

int main(void)
{
    for (int length = 1; length < 200; length++)
        clear_row(length % 9 + 1, length % 9 + 1);
    clear_row(7, 7);
    clear_row(6, 7);
    overrun(3, 5);
    return 0;
}
