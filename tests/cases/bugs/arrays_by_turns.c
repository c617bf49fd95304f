// build: gcc -O1 -g
// A helper is given more arrays by turns than a test has ranges of its own, and at last one that is an element short.
#include <stdio.h>

#define APART __attribute__((noipa))

enum { LENGTH = 6,
       ARRAYS = 6 };
static long first[LENGTH], second[LENGTH], third[LENGTH], fourth[LENGTH], fifth[LENGTH], sixth[LENGTH];
static long too_short[LENGTH - 1];

APART static long sum_upwards(const long *numbers)
{
    long sum = 0;
    for (int i = 0; i < LENGTH; i++)
        sum += numbers[i]; // BUG: InvalidRead
    return sum;
}

APART static long sum_downwards(const long *last)
{
    long sum = 0;
    for (int i = 0; i < LENGTH; i++)
        sum += last[-i]; // BUG: InvalidRead
    return sum;
}

APART static long sum_some(const long *numbers, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += numbers[i]; // BUG: InvalidRead
    return sum;
}

int main(void)
{
    const long *whole[] = {first, second, third, fourth, fifth, sixth};
    long sum = 0;
    for (int turn = 0; turn < 600; turn++) {
        sum += sum_upwards(whole[turn % ARRAYS]) + sum_downwards(whole[turn % ARRAYS] + LENGTH - 1);
        sum += sum_some(whole[turn % ARRAYS], LENGTH);
        // These put the short array's room in the table, at the addresses that the wrong runs will start from.
        sum += sum_some(too_short, LENGTH - 1) + sum_some(too_short + LENGTH - 2, 1);
    }
    volatile long wrong = sum_upwards(too_short) + sum_downwards(too_short + LENGTH - 2);
    for (int turn = 0; turn < ARRAYS; turn++)
        sum += sum_some(whole[turn], LENGTH);
    wrong = sum_some(too_short, LENGTH);
    (void)wrong;
    printf("%ld\n", sum);
    return 0;
}
