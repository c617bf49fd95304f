// Loads a plug-in as a JIT compiler or an offloading runtime does, and has it read past a block, a number of times.
// Usage: generated PLUGIN HOW ROUNDS. Built with -DPLUGIN, this file is the plug-in.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#ifdef PLUGIN

int kernel(const int *cells, int index);

int kernel(const int *cells, int index)
{
    return cells[index]; // overrun
}

#else

static void *load(const char *path, const char *how)
{
    if (!strcmp(how, "kept") || !strcmp(how, "removed-after")) {
        void *plugin = dlopen(path, RTLD_NOW);
        if (!strcmp(how, "removed-after"))
            unlink(path);
        return plugin;
    }
    int file = open(path, O_RDONLY);
    unlink(path);
    if (!strcmp(how, "in-memory")) {
        int memory = memfd_create("plugin", 0);
        sendfile(memory, file, NULL, 1 << 30);
        file = memory;
    }
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    void *plugin = dlopen(name, RTLD_NOW);
    close(file);
    return plugin;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int *cells = calloc(4, sizeof *cells);
    for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
        void *plugin = load(argv[1], argv[2]);
        ((int (*)(const int *, int))dlsym(plugin, "kernel"))(cells, 4);
        dlclose(plugin);
    }
    free(cells);
    return 0;
}

#endif
