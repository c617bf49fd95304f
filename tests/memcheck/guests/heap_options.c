// Scenes for the options on the heap and on leaks, chosen by the first argument.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

static void *volatile kept;

static void show_bytes(void)
{
    const size_t sizes[] = {10, 300000, 40000000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t last = sizes[i] - 1;
        unsigned char *block = realloc(calloc(1, 1), sizes[i]);
        VALGRIND_MAKE_MEM_DEFINED(block + last, 1);
        printf("%x %x %d", block[0], block[last], (int)((uintptr_t)block % 256));
        free(block);
        free(malloc(sizes[i]));
        VALGRIND_MAKE_MEM_DEFINED(block + last, 1);
        printf(" %x\n", block[last]);
    }
}

static __attribute__((noinline)) void lose(void)
{
    kept = malloc(5);
    kept = NULL;
}

static void keep_past_length(void)
{
    uint64_t *block = malloc(64);
    *block = 56;
    kept = block + 1;
}

// The small block is still in quarantine only if the large ones have a queue of their own.
static void use_after_large_frees(void)
{
    char *volatile block = malloc(1);
    free(block);
    for (int i = 0; i < 8; i++)
        free(kept = malloc(500000));
    *block = 1;
}

int main(int count, char **words)
{
    const char *scene = count > 1 ? words[1] : "";
    if (!strcmp(scene, "bytes"))
        show_bytes();
    if (!strcmp(scene, "lose")) {
        lose();
        lose();
    }
    if (!strcmp(scene, "inner")) {
        kept = malloc(64);
        kept = (char *)kept + 20;
    }
    if (!strcmp(scene, "length"))
        keep_past_length();
    if (!strcmp(scene, "stale"))
        use_after_large_frees();
    if (!strcmp(scene, "shrink")) {
        free(kept = realloc(malloc(8), 0));
        puts(kept ? "block" : "null");
    }
    if (!strcmp(scene, "libc")) {
        putenv(strdup("KEPT=1"));
        puts("hello");
    }
    if (!strcmp(scene, "hello"))
        puts("hello");
    if (!strcmp(scene, "drop")) {
        printf("never written");
        _exit(0);
    }
    if (!strcmp(scene, "large"))
        return !(kept = malloc(600 << 20));
    return 0;
}
