// Loads, calls and unloads a plug-in, and prints the processor's seconds and the peak memory in MiB.
// Usage: reloads PLUGIN ROUNDS. Built with -DPLUGIN, this file is the plug-in.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#ifdef PLUGIN

int plugin_work(void);

int plugin_work(void)
{
    return 1;
}

#else

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long left = strtol(argv[2], NULL, 10); left > 0;) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        if (!plugin)
            return 2;
        left -= ((int (*)(void))dlsym(plugin, "plugin_work"))();
        dlclose(plugin);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.2f %ld\n", (double)clock() / CLOCKS_PER_SEC, usage.ru_maxrss >> 10);
    return 0;
}

#endif
