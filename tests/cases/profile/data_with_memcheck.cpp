// build: g++ -O1 -g
// run: --cache-sim=yes
// The memory checker's heap names its blocks by the line that allocated them too.
// EXPECT: [data(f'data_with_memcheck.cpp:{line}', 'Dw')[0] for line in (100, 101)] == [3000, 4000]
#include <cstdlib>

__attribute__((noipa)) static void fill(volatile int *cells, int count)
{
    for (int i = 0; i < count; i++) cells[i] = i;
}

int main()
{
#line 100
    int *made = new int[3000];
    int *zeroed = static_cast<int *>(std::calloc(4000, sizeof *zeroed));
    fill(made, 3000);
    fill(zeroed, 4000);
    std::free(zeroed);
    delete[] made;
}
