// Sets up some blocks, and runs each argument as a monitor command, in which @NAME stands for a block's address.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

// Addresses are kept as text, which is no pointer.
static struct {
    const char *name;
    char address[20];
} places[8];
static int place_count;
static char *bytes;
static long *elements;

static void *named(const char *name, void *block)
{
    places[place_count].name = name;
    sprintf(places[place_count].address, "%p", block);
    printf("%s=%s\n", name, places[place_count++].address);
    return block;
}

static void **node(const char *name) { return named(name, calloc(2, sizeof(void *))); }

static void set_up(void)
{
    bytes = named("@bytes", memcpy(malloc(4), "\1\2\3\4", 4));
    VALGRIND_SET_VBITS(bytes, "\0\xf0\xff\0", 4);
    elements = calloc(5, sizeof(long));
    *elements++ = 4;
    void **root = node("@root");
    for (int i = 0; i < 3; i++) {
        void **child = node((const char *[]){"@left", "@right", "@leaf"}[i]);
        *(i < 2 ? &root[i] : (void **)root[0]) = child;
    }
}

static long add(long thread, long a, long b) { return 100 * thread + 10 * a + b; }

static void ask_the_core(void)
{
    char name[4], line[64];
    unsigned needed = VALGRIND_DO_CLIENT_REQUEST_EXPR(0, 0x1004, name, sizeof name, 0, 0, 0);
    unsigned replaces_malloc = VALGRIND_DO_CLIENT_REQUEST_EXPR(0, 0x1003, 0, 0, 0, 0, 0);
    VALGRIND_MAP_IP_TO_SRCLOC(add, line);
    printf("%u %s %u %s %ld %d\n", needed, name, replaces_malloc, line, (long)VALGRIND_NON_SIMD_CALL2(add, 2, 4),
           VALGRIND_STACK_REGISTER(name, name + 3) != VALGRIND_STACK_REGISTER(line, line + 63));
}

int main(int count, char **words)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    set_up();
    while (*++words) {
        char command[400], *at = strchr(*words, '@');
        strcpy(command, *words);
        for (int i = 0; at && i < place_count; i++)
            if (!strncmp(at, places[i].name, strlen(places[i].name)))
                sprintf(command + (at - *words), "%s%s", places[i].address, at + strlen(places[i].name));
        VALGRIND_PRINTF("next\n");
        if (!strcmp(command, "overrun"))
            bytes[4] = 0;
        else if (!strcmp(command, "core"))
            ask_the_core();
        else
            printf("result %d\n", (int)VALGRIND_MONITOR_COMMAND(command));
    }
}
