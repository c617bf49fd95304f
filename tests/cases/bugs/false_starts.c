// build: gcc -O1 -g
// A loop that starts one element off touches a neighbour first, and the finding still names its own array.
// EXPECT: sorted(f['detail'].split(': ')[-1] for f in json['findings']) == ['middle[-1] of 8', 'middle[8] of 8', 'middle[8] of 8', 'middle[8] of 8']
#define APART __attribute__((noipa))
#define IN_ORDER __attribute__((no_reorder))

enum { LENGTH = 8 };
IN_ORDER long before[LENGTH], middle[LENGTH], after[LENGTH];

APART static void clear_downwards(long *numbers, int count)
{
    for (int i = count; i >= 0; i--)
        numbers[i] = i; // BUG: InvalidWrite
}

APART static long sum_of_previous(const long *numbers, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += numbers[i - 1]; // BUG: InvalidRead
    return sum;
}

APART static long sum(const long *numbers, int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += numbers[i]; // BUG: InvalidRead
    return sum;
}

// It too leaves an array with its first step, but from that array's start.
APART static long sum_column(const long (*rows)[LENGTH], int count)
{
    long sum = 0;
    for (int i = 0; i < count; i++)
        sum += rows[i][0]; // BUG: InvalidRead
    return sum;
}

int main(void)
{
    clear_downwards(middle, LENGTH);
    return sum_of_previous(middle, LENGTH) + sum(middle + LENGTH - 2, LENGTH) + sum_column(&middle, 2) == -1;
}
