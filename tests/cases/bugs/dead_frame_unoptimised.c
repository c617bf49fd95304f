// build: gcc -O0 -g
// Reads a local array through a pointer that outlives its function, whose frame is left by way of the frame pointer.
static int *volatile kept;

static void fill(int *values)
{
    values[2] = 7;
    kept = values;
}

static void make_values(void)
{
    int values[80]; // more than any red zone
    fill(values);
}

int main(void)
{
    make_values();
    volatile int stale = kept[2]; // BUG: InvalidRead
    (void)stale;
    return 0;
}
