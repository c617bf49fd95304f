// A name is near if at most a third of the letters need an edit, or if the typed word is a fair start of it.
#include "common/suggestion.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 48, SHORTEST_ABBREVIATION = 5 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps, whatever the case.
static size_t edits_between(const char *a, size_t rows, const char *b, size_t columns)
{
    if (rows > LONGEST || columns > LONGEST)
        return max_u64(rows, columns);
    size_t edits[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            edits[i][j] = min_u64(min_u64(edits[i - 1][j], edits[i][j - 1]) + 1,
                                  edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                edits[i][j] = min_u64(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[rows][columns];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    const char *typed = suggestion->typed + strspn(suggestion->typed, "-");
    const char *known = name + strspn(name, "-");
    size_t length = strcspn(typed, "=");
    bool is_abbreviation = length >= SHORTEST_ABBREVIATION && strncmp(known, typed, length) == 0;
    // One that ends with a word of the name is the nearer.
    size_t distance = is_abbreviation ? known[length] != '-' : edits_between(typed, length, known, strlen(known));
    if (distance <= length / 3 && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}
