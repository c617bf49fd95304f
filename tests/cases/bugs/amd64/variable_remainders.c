// build: gcc -O3 -g -fno-toplevel-reorder -w
// A vectorised loop whose overrun begins in its remainder, and a nest whose last row lies wholly outside.
// EXPECT: {f['variable'] for f in json['findings']} == {'levels', 'table'}
static volatile int sixteen = 16;
static float levels[16], after_levels[16], table[4][16], after_table[16];

__attribute__((noipa)) static void ramp(float *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = i; // BUG: InvalidWrite
}

__attribute__((noipa)) static float add_rows(const float *values, long rows, long columns, long leading)
{
    float sum = 0;
    for (long j = 0; j < rows; j++)
        for (long i = 0; i < columns; i++)
            sum += values[j * leading + i]; // BUG: InvalidRead
    return sum;
}

int main(void)
{
    ramp(levels, sixteen), ramp(after_levels, 3), ramp(after_levels, 15), ramp(after_table, sixteen);
    ramp(levels, sixteen + 1);
    add_rows(table[0], 4, sixteen, sixteen);
    add_rows(table[0], 5, sixteen, sixteen);
    return 0;
}
