// Suppression files, and matching what they hold.
#include "suppressions/suppressions.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    static const struct suppression_frame frames[] = {
        {"malloc", "malloc", "/lib/libc.so.6", NULL, 0},
        {NULL, NULL, NULL, NULL, 0},
        {"_ZN4grid4makeEi", "grid::make(int)", "/usr/lib/libsolver.so.1", "/src/setup.c", 120},
        {"main", "main", "/app", "/src/main.c", 9},
    };
    (void)bytes;
    (void)size;
    struct suppressions set = {0};
    char *error = suppressions_load(&set, path);
    REQUIRE(!error || strstr(error, path));
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        const struct suppression *match = suppressions_match(
            &set, &(struct suppression_subject){kind, 4, "writev(vector[0])", frames, COUNT_OF(frames), NULL, NULL});
        REQUIRE(!match || (match->kinds >> kind & 1 && match->locations.count));
    }
    free(error);
    suppressions_clear(&set);
}
