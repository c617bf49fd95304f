// build: gcc -O0 -g -fno-stack-protector -fno-builtin -w
// A loop and a copy have just been right for a long array, and now get a short one at the same addresses. The long
// array's function has returned, or has been left by longjmp, or had no name for it.
// EXPECT: {f['variable'] for f in json['findings']} == {'brief'}
// EXPECT: sum(f['count'] for f in json['findings']) == 6
#include <setjmp.h>
#include <string.h>

enum { OFTEN = 200 };

static jmp_buf way_out;
static long copy[256];

static long total(const long *values, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i]; // BUG: InvalidRead
    return sum;
}

// Each loop has its own cache, and none is watched until it has gone wrong once.
#define LOOP(name)                             \
    static long name(const long *v, int n)     \
    {                                          \
        long s = 0;                            \
        for (int i = 0; i < n; i++) s += v[i]; \
        return s;                              \
    }
LOOP(after_jump)    // BUG: InvalidRead
LOOP(after_unnamed) // BUG: InvalidRead

static void use(long (*sum)(const long *, int), const long *values, int count)
{
    sum(values, count);
    memcpy(copy, values, count * sizeof *values); // BUG: InvalidRead
}

static void with_long_array(long (*sum)(const long *, int), int jumps)
{
    long lengthy[128] = {0};
    for (int i = 0; i < OFTEN; i++)
        for (int start = 64; start < 126; start++)
            use(sum, lengthy + start, 2);
    if (jumps)
        longjmp(way_out, 1);
}

static void with_short_array(long (*sum)(const long *, int))
{
    long above[16] = {0}, brief[8] = {0}, below[16] = {0};
    use(sum, brief, 9);
}

static void with_unnamed_array(int length, int goes_deeper)
{
    long unnamed[length];
    memset(unnamed, 0, sizeof unnamed);
    for (int i = 0; i < OFTEN && !goes_deeper; i++)
        use(after_unnamed, unnamed, length);
    if (goes_deeper)
        with_short_array(after_unnamed);
}

int main(void)
{
    with_long_array(total, 0);
    with_short_array(total);
    if (!setjmp(way_out))
        with_long_array(after_jump, 1);
    with_short_array(after_jump);
    with_unnamed_array(200, 0);
    with_unnamed_array(200, 0);
    with_unnamed_array(2, 1);
    return 0;
}
