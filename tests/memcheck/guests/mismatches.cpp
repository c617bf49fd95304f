// Uses new and delete rightly, also across files, and then wrongly if it has an argument. That may name a library to
// load first.
#include <dlfcn.h>
#include <stdlib.h>

__attribute__((weak)) int *make_array() { return new int[4]; }
__attribute__((weak)) void drop_one(int *block) { delete block; }

int main(int count, char **words)
{
    if (count > 1 && words[1][0] == '/' && !dlopen(words[1], RTLD_NOW | RTLD_GLOBAL))
        return 9;
    int *other = new int;
    delete[] new int[2];
    int *reused = new int;
    delete other;
    delete reused;
    delete[] make_array();
    drop_one(new int);
    free(malloc(4));
    if (count > 1) {
        delete new int[2]; // wrong form
#ifndef HELPER
        free(new int);           // wrong release
        delete (int *)malloc(4); // wrong allocation
#endif
    }
}
