// build: gcc -O2 -g
// Loops with no count, whose loads are tested only as they end. Each runs in several arrays before it runs too far, and
// the finding names the first wrong element, however far the loop has gone on.
// EXPECT: sorted(f['detail'].split(': ')[-1] for f in json['findings']) == ['last_of_all[65536] of 65536', 'numbers[-2] of 16', 'numbers[16] of 16', 'numbers[16] of 16', 'numbers[18] of 16']
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#define APART __attribute__((noipa))

enum { LENGTH = 16,
       KEY = 7 };
#define IN_ORDER __attribute__((no_reorder))
IN_ORDER int before[LENGTH], numbers[LENGTH], after[LENGTH];
IN_ORDER char last_of_all[1 << 16];
static volatile long sink;

APART static long find(const int *list)
{
    long i = 0;
    while (list[i] != KEY) // BUG: InvalidRead
        i++;
    return i;
}

APART static long find_third(const int *list)
{
    long i = 0;
    while (list[i] != KEY) // BUG: InvalidRead
        i += 3;
    return i;
}

APART static const int *find_backwards(const int *place)
{
    while (*place != KEY) // BUG: InvalidRead
        place -= 3;
    return place;
}

// It can be left in the middle of a round, and passed by.
APART static long find_either(const int *list, int one, int other)
{
    long i = 0;
    for (; list[i] != one; i++) // BUG: InvalidRead
        if (list[i] == other)
            return -i;
    return i;
}

static sigjmp_buf rescue;

static void on_fault(int number)
{
    siglongjmp(rescue, number);
}

// This one is never left.
APART static long find_absent(const char *text)
{
    long i = 0;
    while (text[i] != '?') // BUG: InvalidRead
        i++;
    return i;
}

static void search_within(int *list)
{
    for (int place = LENGTH - 1; place >= 0; place -= 3) {
        memset(list, 0, LENGTH * sizeof *list);
        list[place] = KEY;
        sink = find(list) + find_third(list) + *find_backwards(list + LENGTH - 1) + find_either(list, KEY, 1) +
               find_either(list, 1, KEY) + find_either(list, 0, 0);
    }
    list[0] = 0;
}

int main(void)
{
    int local[LENGTH];
    search_within(numbers);
    search_within(local);
    search_within(after);
    after[11] = before[2] = KEY;
    sink = find(numbers) + find_third(numbers) + *find_backwards(numbers + 13) + find_either(numbers, 1, KEY);
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(rescue, 1))
        sink = find_absent(last_of_all);
    return 0;
}
