// build: g++ -O1 -g -w -fno-builtin -fno-allocation-dce
// The program's malloc and free only pass their calls on to glibc's, one of them by way of a helper. Blocks are checked
// as any others are, and new and delete are still told apart.
// EXPECT: len(json['findings']) == 4
#include <cstdlib>
#include <cstring>
#include <string>

extern "C" void *__libc_malloc(size_t), __libc_free(void *);
static volatile bool poisons;

__attribute__((noipa)) static void *take(size_t size)
{
    void *block = __libc_malloc(size);
    return poisons && block ? memset(block, 0xff, size) : block;
}

__attribute__((noipa)) extern "C" void *malloc(size_t size) noexcept
{
    void *volatile block = take(size);
    return block;
}

__attribute__((noipa)) extern "C" void free(void *block) noexcept
{
    __libc_free(block);
    poisons = false;
}

int main(int count, char **)
{
    std::string name(40 + count, 'x');
    volatile double *field = new double[8 + count]();
    field[9] = 1; // BUG: InvalidWrite
    delete[] field;
    free(realloc(strdup(name.c_str()), 100));
    delete new int;
    operator delete(new int[2]);          // BUG: MismatchedFree
    operator delete[](malloc(4));         // BUG: MismatchedFree
    operator delete(operator new(8), 16); // BUG: MismatchedFree
}
