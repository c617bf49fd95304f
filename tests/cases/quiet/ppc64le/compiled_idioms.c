// build: clang -O2 -g
// What compilers make of comparisons, counts and selections without a branch, on words of which a part is unwritten.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct option {
    double weight;
    long value;
    unsigned kind : 3, spare : 20, is_set : 1;
    _Bool has_value;
};

// clang-format off
APART long is_not_zero(const uint64_t *word) { return *word != 0; }
APART long is_zero(const uint32_t *word) { return *word == 0; }
APART long differ(const uint64_t *a, const uint64_t *b) { return *a != *b; }
APART long lowest_one(const uint64_t *word) { return __builtin_ctzll(*word) + __builtin_ffsll((long long)*word); }
APART long lowest_one_of_half(const uint32_t *word) { return __builtin_ctz(*word); }
APART long highest_one(const uint64_t *word) { return __builtin_clzll(__builtin_bswap64(*word)); }
APART long is_less(const uint64_t *a, const uint64_t *b) { return __builtin_bswap64(*a) < __builtin_bswap64(*b); }
APART long value_or(const struct option *option, long other) { return option->has_value ? option->value : other; }
APART long is_large(const struct option *option) { return option->has_value && option->value > 9; }
APART double weight_or_one(const struct option *option) { return option->is_set && option->kind ? option->weight : 1; }
APART void set_kind(struct option *option, unsigned kind) { option->kind = kind, option->is_set = 0; }
// clang-format on

int main(void)
{
    long total = 0;
    for (unsigned written = 1; written <= 4; written++) {
        char *a = malloc(8), *b = malloc(8);
        memset(a, 0, written), memset(b, 0, written);
        a[written - 1] = 0x28, b[written - 1] = 0x31;
        total += is_not_zero((uint64_t *)a) + is_zero((uint32_t *)a) + differ((uint64_t *)a, (uint64_t *)b);
        total += lowest_one((uint64_t *)a) + lowest_one_of_half((uint32_t *)b) + highest_one((uint64_t *)a);
        total += is_less((uint64_t *)a, (uint64_t *)b);
        struct option *option = malloc(sizeof *option);
        option->has_value = 0;
        set_kind(option, written);
        total += value_or(option, written) + is_large(option) + (long)weight_or_one(option);
        printf("%ld\n", total);
        free(a), free(b), free(option);
    }
    return 0;
}
