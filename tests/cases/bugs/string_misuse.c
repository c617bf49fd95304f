// build: gcc -O0 -g -w -fno-builtin
// Each kind of string function, given one byte too few, an unwritten byte that decides, or overlapping arguments.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static volatile long seen;

int main(void)
{
    char *unended = memset(malloc(5), 'a', 5), *tight = malloc(5), *holed = malloc(8), text[64] = "abcdefgh";
    seen = strlen(unended);                   // BUG: InvalidRead
    seen = strnlen(unended, 6);               // BUG: InvalidRead
    seen = !strchr(unended, 'b');             // BUG: InvalidRead
    seen = !strrchr(unended, 'a');            // BUG: InvalidRead
    seen = !memchr(unended, 'b', 6);          // BUG: InvalidRead
    seen = !memrchr(unended, 'a', 6);         // BUG: InvalidRead
    seen = strcmp("aaaaaa", unended);         // BUG: InvalidRead
    seen = strncasecmp(unended, "AAAAAA", 6); // BUG: InvalidRead
    seen = memcmp(unended, "aaaaaa", 6);      // BUG: InvalidRead
    seen = strspn(unended, "ab");             // BUG: InvalidRead
    seen = !strstr(unended, "ab");            // BUG: InvalidRead
    memmove(text + 32, unended, 6);           // BUG: InvalidRead

    strcpy(tight, "12345");      // BUG: InvalidWrite
    strncpy(tight, "1", 6);      // BUG: InvalidWrite
    strcat(tight, "2345");       // BUG: InvalidWrite
    memset(tight, 0, 6);         // BUG: InvalidWrite
    strncat(tight, "123456", 5); // BUG: InvalidWrite
    mempcpy(tight, text, 6);     // BUG: InvalidWrite
    wchar_t *wide = malloc(2 * sizeof *wide);
    wcscpy(wide, L"ab"); // BUG: InvalidWrite
    seen = wcslen(wide); // BUG: InvalidRead
    wmemset(wide, 1, 3); // BUG: InvalidWrite

    memcpy(holed, "ab", 2), holed[7] = 0;
    seen = strlen(holed);                  // BUG: UninitCondition
    seen = strcmp(holed, "abc");           // BUG: UninitCondition
    seen = !memchr(text, holed[2], 4);     // BUG: UninitCondition
    memcpy(text + 32, text, holed[2] & 3); // BUG: UninitCondition
    seen = strlen(text + (holed[2] & 1));  // BUG: UninitValue
    memset(text + 40, holed[2], 4);
    seen = memcmp(text + 40, "abcd", 4); // BUG: UninitCondition
    // One known bit tells a byte from the terminator, and nothing after a difference counts.
    seen = strcmp(holed, "ax"), seen = memcmp(holed, "xbcdefg", 7);
    holed[2] |= 1, holed[3] = 0;
    seen = strlen(holed);

    strcpy(text + 20, "abcdefgh");
    strncpy(text + 22, text + 20, 4); // BUG: Overlap
    strcpy(text, text + 1);           // BUG: Overlap
    strncat(text, text, 2);           // BUG: Overlap
    memcpy(text, text, 4), memcpy(text, text + 4, 4), memmove(text, text + 1, 4);
    free(unended), free(tight), free(holed), free(wide);
    return 0;
}
