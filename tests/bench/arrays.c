// usage: arrays COUNT BYTES TOUCHED. Allocates COUNT blocks, and fills and sums the first TOUCHED bytes of each.
// Prints the process's peak memory in MiB.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

int main(int word_count, char **words)
{
    if (word_count != 4)
        return 2;
    size_t count = strtoul(words[1], NULL, 0), size = strtoul(words[2], NULL, 0);
    size_t elements = strtoul(words[3], NULL, 0) / sizeof(double);
    double **blocks = calloc(count, sizeof *blocks), sum = 0;
    for (size_t block = 0; block < count; block++) {
        if (!(blocks[block] = malloc(size)))
            abort();
        for (size_t i = 0; i < elements; i++)
            blocks[block][i] = (double)(i % 2 + 1);
    }
    for (size_t block = 0; block < count; block++) {
        for (size_t i = 0; i < elements; i++)
            sum += blocks[block][i];
        free(blocks[block]);
    }
    free(blocks);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss / 1024);
    return sum < (double)(count * elements);
}
