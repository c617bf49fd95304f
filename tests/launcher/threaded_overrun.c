// Overruns a block in a second thread, after some correct use of libc.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *work(void *name)
{
    char *copy = strdup(name);
    volatile char *end = copy + strlen(copy);
    end[1] = 0; // overrun
    puts(copy);
    free(copy);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    return argc < 1 || pthread_create(&thread, NULL, work, argv[0]) || pthread_join(thread, NULL);
}
