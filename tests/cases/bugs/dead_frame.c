// build: gcc -O2 -g
// Reads and writes local arrays, a small and a large one, through pointers that outlive their functions.
#include <string.h>

static int *volatile kept;
static volatile int sink;

__attribute__((noipa)) static void keep(int *values, int count)
{
    memset(values, 0, count * sizeof *values);
    kept = values;
}

__attribute__((noipa)) static int small_frame(void)
{
    int values[80]; // more than any red zone
    keep(values, 80);
    return values[1];
}

__attribute__((noipa)) static int large_frame(void)
{
    int values[1000];
    keep(values, 1000);
    return values[1];
}

int main(void)
{
    small_frame();
    sink = kept[2]; // BUG: InvalidRead
    large_frame();
    kept[3] = 1; // BUG: InvalidWrite
    return small_frame() + large_frame();
}
