// build: g++ -O2 -g
// The program replaces operator new and delete, which the compiler inlines here while libstdc++ calls them.
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

static int made;

void *operator new(std::size_t size)
{
    made++;
    return malloc(size);
}
void operator delete(void *block) noexcept { free(block); }
void operator delete(void *block, std::size_t) noexcept { free(block); }

int main()
{
    std::ostringstream stream;
    stream << std::string(100, 'x') << 5;
    int *volatile array = new int[4];
    delete[] array;
    printf("%zu %d\n", stream.str().size(), made > 2);
    return 0;
}
