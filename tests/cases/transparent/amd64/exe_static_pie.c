// build: gcc -O2 -g -static-pie
// A static executable that relocates itself.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *volatile words[] = {"moved", "anywhere"};

int main(void)
{
    char *copy = strdup(words[1]);
    printf("%s %s\n", words[0], copy);
    free(copy);
    return 0;
}
