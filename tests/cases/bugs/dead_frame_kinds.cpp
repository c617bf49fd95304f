// build: g++ -O2 -g
// Uses frames that were left in each of the ways that there are, and stack that was never in use.
#include <alloca.h>
#include <csetjmp>
#include <cstring>

#define APART __attribute__((noipa)) static

static int *volatile kept;
static volatile int sink, count = 100;
static std::jmp_buf back;

APART void keep(int *values, int size)
{
    std::memset(values, 0, size * sizeof *values);
    kept = values;
}

APART void nothing() {}

APART int with_alloca()
{
    keep(static_cast<int *>(alloca(count * sizeof(int))), count);
    return sink;
}

APART void after_array()
{
    {
        int values[count];
        keep(values, count);
    }
    nothing();
    sink = kept[1]; // BUG: InvalidRead
}

APART void jumping()
{
    int values[300];
    keep(values, 300);
    std::longjmp(back, 1);
}

APART void throwing()
{
    int values[3000];
    keep(values, 3000);
    throw 1;
}

APART void leaf()
{
    volatile int values[8];
    values[0] = 1;
    kept = const_cast<int *>(values);
}

APART void ending_in_a_jump()
{
    {
        int values[100];
        keep(values, 100);
    }
    nothing();
}

APART int aligned(int a, int b)
{
    alignas(64) int values[100];
    keep(values, 100);
    keep(values, a);
    return a + b;
}

APART void stray(int index)
{
    volatile int values[4] = {};
    sink = values[index]; // BUG: InvalidRead
}

int main()
{
    stray(-20000);
    with_alloca();
    sink = kept[1]; // BUG: InvalidRead
    after_array();
    if (!setjmp(back))
        jumping();
    kept[2] = 1; // BUG: InvalidWrite
    try {
        throwing();
    } catch (int) {
        sink = kept[3]; // BUG: InvalidRead
    }
    leaf();
    if (kept[0] == 5) // BUG: UninitCondition
        nothing();
    ending_in_a_jump();
    sink = kept[4]; // BUG: InvalidRead
    aligned(100, 2);
    sink = kept[20];                                    // BUG: InvalidRead
    sink = std::strlen(reinterpret_cast<char *>(kept)); // BUG: InvalidRead
    std::memset(kept, 0, count);                        // BUG: InvalidWrite
}
