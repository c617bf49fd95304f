// build: g++ -O0 -g -w -std=c++17
// Every form of new with its own delete, and with the wrong one. Stacks start at the operator that was called.
// EXPECT: sorted(f['stack'][0]['function'].split('(')[0] for f in json['findings']) == ['free', 'operator delete', 'operator delete', 'operator delete[]', 'realloc']
// EXPECT: all(f['related'][0]['stack'][1]['function'] == 'main' for f in json['findings'])
#include <cstdlib>
#include <new>

struct alignas(128) Wide {
    char bytes[128];
};

int main()
{
    delete new int;
    delete[] new int[3];
    delete new (std::nothrow) int;
    delete[] new (std::nothrow) int[3];
    delete new Wide;
    delete[] new Wide[2];
    try {
        delete[] new char[1UL << 50];
        return 1;
    } catch (const std::bad_alloc &) {
    }
    free(new int);                        // BUG: MismatchedFree
    delete static_cast<int *>(malloc(4)); // BUG: MismatchedFree
    delete[] new (std::nothrow) int;      // BUG: MismatchedFree
    delete new Wide[2];                   // BUG: MismatchedFree
    free(realloc(new int[2], 40));        // BUG: MismatchedFree
    return 0;
}
