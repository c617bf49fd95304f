// build: g++ -O0 -g -w
// The program replaces operator new and delete, and passes each call on to malloc or free.
#include <cstdlib>

int main()
{
    delete new int;
    delete[] new int[2];
    free(malloc(4));
    delete new int[2];       // BUG: MismatchedFree
    free(new int);           // BUG: MismatchedFree
    delete (int *)malloc(4); // BUG: MismatchedFree
    return 0;
}

// A finding counts at its innermost frame in this file, which is to be main.
#line 1 "operators.h"
void *operator new(std::size_t size)
{
    return malloc(size);
}
void operator delete(void *block) noexcept { free(block); }
void operator delete(void *block, std::size_t) noexcept { free(block); }
