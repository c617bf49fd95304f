// build: g++ -std=c++17 -O0 -g -w -fno-builtin
// Alignments that are no power of two, realloc to nothing, and a delete whose size or alignment is not its block's.
// EXPECT: all(any(text in f['headline'] for f in json['findings']) for text in ["Mismatched new/delete size value: 4", "Mismatched new[]/delete[] size value: 16", "alloc value: 64 dealloc value: default-aligned", "alloc value: 32 dealloc value: 64", "Invalid alignment value: 48", "realloc() with size 0"])
#include <cassert>
#include <cerrno>
#include <cstdlib>
#include <malloc.h>
#include <new>

struct Shape {
    int id;
};
struct Cell : Shape {
    double corners[8];
};
struct alignas(128) Line {
    char bytes[3];
};

int main()
{
    const auto by_8 = std::align_val_t(8), by_32 = std::align_val_t(32), by_64 = std::align_val_t(64);
    void *block;
    block = memalign(48, 480); // BUG: InvalidAlignment
    assert((size_t)block % 64 == 0);
    free(block);
    free(aligned_alloc(0, 480));                     // BUG: InvalidAlignment
    assert(posix_memalign(&block, 4, 8) == EINVAL);  // BUG: InvalidAlignment
    assert(posix_memalign(&block, 24, 8) == EINVAL); // BUG: InvalidAlignment
    assert(!realloc(malloc(80), 0));                 // BUG: ReallocSizeZero

    Shape *shape = new Cell;
    delete shape;                                       // BUG: MismatchedFree
    operator delete[](operator new[](8), 16);           // BUG: MismatchedFree
    operator delete(operator new(8, by_64));            // BUG: MismatchedFree
    operator delete(operator new(8), by_64);            // BUG: MismatchedFree
    operator delete(operator new(8, by_32), by_64);     // BUG: MismatchedFree
    operator delete(operator new(64, by_32), 8, by_32); // BUG: MismatchedFree

    free(realloc(nullptr, 0));
    free(aligned_alloc(64, 100));
    delete new Line;
    delete[] new (std::nothrow) Line[3];
    operator delete (operator new(0), size_t{0});
    operator delete(operator new(5, by_64), 5, by_64);
    operator delete(operator new(5, by_8), 5, by_8);
}
