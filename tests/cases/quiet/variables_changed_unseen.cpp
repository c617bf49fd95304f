// build: g++ -O2 -g -fno-toplevel-reorder
// A loop's pointer goes on to the next array by ways that its function's branches do not show: a catch, a longjmp, a
// jump table, a cold part, and a callee.
#include <csetjmp>
#include <cstdio>
#include <initializer_list>

#define APART __attribute__((noipa))

long first[8], second[8], third[8];
static volatile int eight = 8;
static std::jmp_buf again;

APART static void throw_at(int i)
{
    if (i % eight == 0 && i)
        throw i;
}

APART static void by_catch(long *p, long *q, int n)
{
    for (int i = 0; i < n; i++) {
        try {
            throw_at(i);
        } catch (int) {
            p = q;
        }
        *p++ = i;
    }
}

__attribute__((cold)) APART static long *rarely(long *q)
{
    return q;
}

APART static void by_cold_part(long *p, long *q, int n)
{
    for (int i = 0; i < n; i++) {
        if (i == eight)
            p = rarely(q);
        *p++ = i;
    }
}

APART static void by_jump_table(long *p, long *q, int n)
{
    for (int i = 0; i < n; i++) {
        if (i >= eight) {
            switch (i - 8) {
            case 0: p = q; break;
            case 1: third[0] = 5; break;
            case 2: third[1] = 7; break;
            case 3: third[2] = 2; break;
            case 4: third[5] = 9; break;
            case 5: third[6] = i; break;
            }
        }
        *p++ = i;
    }
}

APART static void jump_back()
{
    std::longjmp(again, 1);
}

APART static void by_longjmp(long *start, long *q, int n)
{
    long *volatile p = start;
    for (volatile int i = 0; i < n; i = i + 1) {
        if (!setjmp(again) && i == eight) {
            p = q;
            jump_back();
            __builtin_unreachable();
        }
        *p = i;
        p = p + 1;
    }
}

struct output {
    long *spare, *next;
};

APART static void turn(output *out, int i)
{
    if (i == eight)
        out->next = out->spare;
}

APART static void by_callee(long *p, long *q, int n)
{
    output out = {q, p};
    for (int i = 0; i < n; i++) {
        turn(&out, i);
        *out.next++ = i;
    }
}

int main()
{
    for (auto fill : {by_catch, by_cold_part, by_jump_table, by_longjmp, by_callee}) {
        for (int round = 0; round < 3; round++) {
            fill(first, second, 2 * eight);
            fill(second, first, 2 * eight);
        }
    }
    std::printf("%ld %ld\n", first[7], second[7]);
}
