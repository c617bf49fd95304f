// Overruns a block in the program and in a plug-in, before and after a shell command that stands for a rebuild.
// Usage: rebuilt PLUGIN COMMAND. Built with -DPLUGIN, this file is the plug-in.
#include <dlfcn.h>
#include <stdlib.h>

#ifdef PLUGIN

void *plugin_leak(void);

void *plugin_leak(void)
{
    return malloc(24); // leaked
}

#else

static volatile size_t size = 8;
static void *volatile pointer;

static void early(volatile char *block)
{
    block[size] = 1; // before
}

static void late(volatile char *block)
{
    block[size] = 2; // after
}

static void only_profiled(void)
{
    pointer = NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    void *plugin = dlopen(argv[1], RTLD_NOW);
    pointer = ((void *(*)(void))dlsym(plugin, "plugin_leak"))();
    dlclose(plugin);
    char *block = malloc(size);
    early(block);
    int status = system(argv[2]); // NOLINT(cert-env33-c)
    late(block);
    free(block);
    only_profiled();
    return status ? 2 : 0;
}

#endif
