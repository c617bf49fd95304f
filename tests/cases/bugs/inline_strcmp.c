// build: gcc -O2 -g
// A comparison that the compiler may expand inline is still reported on a freed or an unwritten string.
#include <stdlib.h>
#include <string.h>

static char *volatile kept;

int main(void)
{
    kept = strdup("one two three");
    free(kept);
    if (!strcmp(kept, "one two four")) // BUG: InvalidRead
        return 1;
    kept = malloc(32);
    memcpy(kept, "one", 3);
    volatile int order = strcmp(kept, "one two three four"); // BUG: UninitCondition
    (void)order;
    free(kept);
    return 0;
}
