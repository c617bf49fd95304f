// Overruns blocks from a library, before and after a shell command that overwrites the library's file.
// Usage: overwritten LIBRARY loaded|unloaded COMMAND. Built with -DLIBRARY, this file is the library.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LIBRARY

void *first(void), *second(void);

static void *volatile held = (void *)&held;

void *first(void)
{
    return malloc(8);
}

void *second(void)
{
    held = malloc(24);
    return malloc(8);
}

__attribute__((destructor)) static void release(void)
{
    free(held);
}

#else

static volatile char *volatile blocks[2];

int main(int argc, char **argv)
{
    void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    blocks[0] = ((void *(*)(void))dlsym(library, "first"))();
    blocks[1] = ((void *(*)(void))dlsym(library, "second"))();
    blocks[0][8] = 1;
    if (!strcmp(argv[2], "unloaded"))
        dlclose(library);
    int status = system(argv[3]); // NOLINT(cert-env33-c)
    blocks[0][0] = blocks[1][8];
    puts("done");
    fflush(stdout);
    // exit() would run the destructors of a library that is still loaded.
    _exit(status ? 2 : 0);
}

#endif
