// build: gcc -O1 -g -fstack-reuse=all
// Correct code that passes from one variable to the next, or uses more of a slot than its named variable has.
#include <stdio.h>
#include <string.h>

#define ENTRY(name, value) static long name __attribute__((used, section("entries"))) = value
ENTRY(first, 1);
ENTRY(second, 2);
ENTRY(third, 3);
extern long __start_entries[], __stop_entries[];

static volatile long sixteen = 16;
long left[8], right[8];

__attribute__((noipa)) static long total(const long *values, long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

// The optimiser makes one walk of each pair that lies side by side.
__attribute__((noipa)) static long joined(long count)
{
    long head[8] = {1}, tail[8] = {2}, sum = total(head, 8) + total(tail, 8);
    for (long i = 0; i < count; i++)
        sum = 3 * sum + (i < 8 ? head[i] : tail[i - 8]);
    for (long i = 0; i < count; i++)
        sum = 3 * sum + (i < 8 ? tail[i] : head[i - 8]);
    for (long i = 0; i < count; i++)
        sum += i < 8 ? left[i] : right[i - 8];
    for (long i = 0; i < count; i++)
        sum += i < 8 ? right[i] : left[i - 8];
    return sum;
}

__attribute__((noipa)) static long shared_slot(long count)
{
    long sum;
    {
        sum = total((long[64]){1, 2, 3}, 4 * count);
    }
    long small[5] = {4};
    return sum + total(small, 5);
}

int main(void)
{
    char text[8];
    snprintf(text, 4 * sixteen, "%.2f", 1.25);
    printf("%s %ld %ld %ld\n", text, total(__start_entries, __stop_entries - __start_entries), joined(sixteen),
           shared_slot(sixteen));
    return 0;
}
