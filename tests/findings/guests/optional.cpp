// Findings that options change. The first argument chooses one.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

static volatile long sink;

namespace grid
{
int smooth(int *cells) { return cells[2]; }
} // namespace grid

static void __attribute__((noinline)) use_stack(int depth)
{
    volatile char frame[1 << 20];
    frame[0] = 1;
    if (depth) use_stack(depth - 1);
}

static int *__attribute__((noinline)) dead_variable()
{
    int cells[128] = {0};
    int *volatile first = cells;
    return first;
}

int main(int, char **argv)
{
    std::string act = argv[1];
    int *block = (int *)malloc(8), *odd = (int *)malloc(12);
    if (act == "undefined") {
        if (*block) sink = 1;
        sink = write(2, block, 1) + VALGRIND_CHECK_MEM_IS_DEFINED(block, 1);
        sink = write(2, block, 9);
    }
    if (act == "mangled") sink = grid::smooth(block);
    if (act == "partial") sink = *(volatile long *)(odd + 2);
    if (act == "stack") use_stack(20);
    if (act == "dead") sink = *dead_variable();
    if (act == "fixed") {
        auto *page = (unsigned char *)mmap((void *)0x18000000000, 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        VALGRIND_MAKE_MEM_NOACCESS(page, 32);
        sink = page[15];
        sink = page[16]; // past the range
    }
    if (act == "endless")
        for (sink = block[2];;) sink++;
    if (act == "print") sink = block[2], sink = write(1, "went on\n", 8);
    free(block), free(odd);
    return 0;
}
