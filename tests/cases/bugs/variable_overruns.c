// build: gcc -O0 -g -fno-toplevel-reorder -fno-stack-protector -fno-builtin -w
// Loops and calls that run out of static and local arrays. Each array has a neighbour to take the damage.
// EXPECT: {f['variable'] for f in json['findings']} == {'grid', 'header', 'label', 'row', 'weights'}
// EXPECT: any('grid[3][0] of 3 x 4' in f['detail'] for f in json['findings'])
// EXPECT: any('row[-1] of 8' in f['detail'] for f in json['findings'])
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int grid[3][4], after_grid[16];
static char header[32], after_header[32], label[16], after_label[32];

static long total(const int *values, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i]; // BUG: InvalidRead
    return sum;
}

static void clear_back(int *last, int count)
{
    for (int i = 0; i < count; i++)
        *last-- = 0; // BUG: InvalidWrite
}

int main(void)
{
    int below[8] = {0}, row[8] = {0}, weights[8] = {0}, above[8] = {0}, copy[16];
    total(below, 8), total(&grid[0][0], 12), total(above, 8);
    total(&grid[0][0], 13);
    clear_back(&row[7], 9);
    memcpy(copy, weights, 36); // BUG: InvalidRead
    snprintf(label, 48, "%.1f", 2.5);
    snprintf(label, 48, "%.18f", 2.5); // BUG: InvalidWrite
    int zeros = open("/dev/zero", O_RDONLY);
    read(zeros, header, 40); // BUG: SyscallParam
    close(zeros);
    return strncmp(label, "2.500", 5) != 0;
}
