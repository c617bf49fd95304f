// Waits for the runtime to let go of what only start-up needed, and then needs it again.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "resident.h"

#define TIMES_2(code) code code
#define TIMES_8(code) TIMES_2(TIMES_2(TIMES_2(code)))

static volatile int seen;

static int mappings_of_this_program(void)
{
    int count = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    for (char line[1000]; fgets(line, sizeof line, file);)
        count += strstr(line, "/settling") != NULL;
    fclose(file);
    return count;
}

static void do_nothing(void)
{
}

static void start_up(void)
{
#ifdef HAS_MUCH_CODE // it is slow to compile
    TIMES_8(TIMES_8(TIMES_8(TIMES_8(TIMES_8(do_nothing();)))))
#endif
}

static void outgrow_code(void)
{
    start_up();
    long before = resident_bytes();
    for (int tries = 0; resident_bytes() > before - (4 << 20); tries++) {
        assert(tries < 3000);
        for (int i = 0; i < 1000000; i++)
            seen++;
    }
    start_up();
}

static void pause_between_findings(void)
{
    unsigned char *block = malloc(8);
    int before = mappings_of_this_program();
    seen = block[8]; // before the pause
    for (int tries = 0; mappings_of_this_program() > before; tries++)
        assert(tries < 400), usleep(50000);
    seen = block[9]; // after the pause
    free(block);
}

int main(int count, char **words)
{
    strcmp(words[1], "code") ? pause_between_findings() : outgrow_code();
    return 0;
}
