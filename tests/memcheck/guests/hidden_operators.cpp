// A library with its own copy of the C++ library, and a program that trades objects with it.
#include <cstdlib>

#ifdef LIBRARY
int *trade(int *given)
{
    delete given;
    return new int;
}
#else
int *trade(int *given);

int main()
{
    delete trade(new int);
    std::free(new int); // the real one
}
#endif
