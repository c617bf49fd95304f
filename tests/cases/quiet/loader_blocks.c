// build: gcc -O1 -g -pthread
// run: --show-leak-kinds=definite,indirect,possible
// The blocks that glibc holds by inner pointers, for loaded libraries and for threads, are not even possibly lost.
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static void *load(void *name)
{
    return dlopen(name, RTLD_NOW);
}

int main(void)
{
    char *names[] = {"libm.so.6", "libstdc++.so.6", "libresolv.so.2"};
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        void *library = NULL;
        if (pthread_create(&thread, NULL, load, names[i]) || pthread_join(thread, &library) || !library)
            return 1;
    }
    return 0;
}
