// build: g++ -O1 -g
// run: --tool=cachegrind
// Accesses count for the right data structure even where several share a line, or a block's memory is used again.
// EXPECT: data('left', 'Dw') == [1000] and data('right', 'Dw') == [2000]
// EXPECT: [round(data(f'small_data.cpp:{line}', 'Dw')[0], -2) for line in range(100, 105)] == [3000, 4000, 5000, 6000, 7000]
#include <cstdlib>

int left, right;

__attribute__((noipa)) static void store(volatile int *place, int times)
{
    for (int i = 0; i < times; i++) *place = i;
}

int main()
{
    void *aligned;
    store(&left, 1000);
    store(&right, 2000);
#line 100
    int *one = new int;
    int *few = new int[4];
    if (posix_memalign(&aligned, 64, 64)) std::abort();
    store(one, 3000), store(few, 4000), delete one, one = static_cast<int *>(std::malloc(sizeof *one));
    int *zeroed = static_cast<int *>(std::calloc(100, sizeof *zeroed));
    store(static_cast<int *>(aligned), 5000);
    store(one, 6000);
    store(zeroed + 99, 7000);
    std::free(zeroed), std::free(aligned), std::free(one);
    delete[] few;
}
