// build: clang -O3 -g -march=haswell -lm
// Optimised code moves, compares and combines padding and unset members along with the data, and uses only the data.
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
// Makes the compiler forget what it knows about a block.
static void *hide(void *p)
{
    __asm__ volatile(""
                     : "+r"(p)::"memory");
    return p;
}
#define APART __attribute__((noinline))

struct optional {
    int value;
    bool present;
};
struct record {
    char tag;
    long double weight;
    short rank;
};
struct pixel {
    unsigned char red, green, blue, unused;
};

APART struct optional find(struct optional *options, int index) { return options[index]; }
APART bool is_large(struct optional option) { return option.present && option.value > 10; }
APART struct record heavier(struct record a, struct record b) { return a.weight > b.weight ? a : b; }

APART unsigned brightness(const struct pixel *pixels, int count)
{
    unsigned sum = 0;
    for (int i = 0; i < count; i++) sum += pixels[i].red + 2 * pixels[i].green + pixels[i].blue;
    return sum;
}

APART double every_other(const double *numbers, int count)
{
    double largest = 0;
    for (int i = 0; i < count; i += 2) largest = fmax(largest, numbers[i]);
    return largest;
}

int main(void)
{
    struct optional *options = hide(malloc(8 * sizeof *options));
    struct record *records = hide(malloc(8 * sizeof *records));
    struct pixel *pixels = hide(malloc(100 * sizeof *pixels));
    double *numbers = hide(malloc(100 * sizeof *numbers));
    for (int i = 0; i < 8; i++) {
        if ((options[i].present = i % 2)) options[i].value = 4 * i;
        records[i].tag = 'a' + i, records[i].weight = sinl(i), records[i].rank = i;
    }
    for (int i = 0; i < 100; i++) pixels[i].red = i, pixels[i].green = 2 * i, pixels[i].blue = 7;
    for (int i = 0; i < 100; i += 2) numbers[i] = i % 17;

    int large = 0;
    struct record best = records[0];
    for (int i = 0; i < 8; i++) large += is_large(find(options, i)), best = heavier(best, records[i]);
    printf("%d %c %Lg %u %g\n", large, best.tag, best.weight, brightness(hide(pixels), 100), every_other(hide(numbers), 100));
    free(options), free(records), free(pixels), free(numbers);
    return 0;
}
