// build: gcc -O1 -g
// Asks for a mapping in the middle of the largest gap of /proc/self/maps, as Open MPI does to share its topology, and
// then in the middle of the largest that is left.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE = 2 << 20 };

static char *middle_of_largest_gap(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start, end, last_end = 0, best_start = 0, best_size = 0;
    for (; fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) == 2 && (long)start >= 0; last_end = end) {
        if (start - last_end > best_size) {
            best_start = last_end;
            best_size = start - last_end;
        }
    }
    fclose(maps);
    return (char *)((best_start + best_size / 2) & -(unsigned long)SIZE);
}

int main(void)
{
    for (int round = 0; round < 3; round++) {
        char *wanted = middle_of_largest_gap();
        char *given = mmap(wanted, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (given != wanted)
            return 1;
        memset(given, round, SIZE);
        printf("%d\n", ((volatile char *)given)[SIZE - 1]);
    }
}
