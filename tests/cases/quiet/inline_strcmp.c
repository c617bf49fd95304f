// build: gcc -O2 -g
// Compilers expand these comparisons inline, on POWER with loads that run past the strings' ends. Each string is in a
// block that it fills exactly, and in one with unwritten bytes after it.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char text[] = "the quick brown fox jumps over the lazy dog, and then does it once more";

__attribute__((noipa)) static int compare(const char *a, const char *b)
{
    return (strcmp(a, b) < 0) + !strcmp(a, "the") + !strcmp(a, "the quick brown fox") + !strncmp(a, b, 2) +
           !strncmp(a, "the ", 4) + (strncmp(a, b, 7) > 0) + !strncmp(a, b, 13) + (strncmp(b, a, 40) < 0);
}

// libc's own calls of its string routines need not go through their symbols.
__attribute__((noipa)) static long use_libc(const char *a, const char *b)
{
    char line[200], *copy = strndup(a, 100), *rest = copy;
    long sum = snprintf(line, sizeof line, "%s %.90s", a, b) + sscanf(a, "%199s", line) + !getenv(a) + strcoll(a, b);
    sum += !strcasestr(a, "Lazy") + !memmem(a, strlen(a), "dog", 3) + (long)strlen(basename(a)) + strverscmp(a, b);
    sum += !memccpy(line, a, 0, sizeof line) + (long)strxfrm(line, a, sizeof line) + !fopen(a, b[0] ? "r,x" : "r");
    while (strsep(&rest, " ,"))
        sum++;
    free(copy);
    return sum;
}

int main(void)
{
    long total = 0;
    for (size_t length = 0; length < sizeof text; length++) {
        for (size_t skew = 0; skew < 9; skew += 4) {
            char *block = malloc(skew + length + 1), *exact = block + skew, *loose = malloc(length + 40);
            memcpy(exact, text, length), exact[length] = 0;
            memcpy(loose, text, length), loose[length] = 0;
            total += compare(exact, loose) + compare(loose, exact) + compare(exact, text) + compare(text, loose);
            total += use_libc(exact, loose) + use_libc(loose, exact);
            free(block), free(loose);
        }
    }
    printf("%ld\n", total);
    return 0;
}
