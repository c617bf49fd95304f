// Baselines as text. Whatever is read must be written so that it reads back the same.
#include "aggregate/causes/baseline.h"

#include "common/compare.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)bytes;
    (void)size;
    struct baseline baseline = {0}, again = {0};
    char *error = NULL;
    REQUIRE(baseline_read_text(&baseline, path, &error) || strstr(error, path));
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    for (size_t i = 0; i < baseline.entries.count; i++)
        fprintf(file, "%s\n", baseline_entry_text(&baseline.texts, &baseline.entries.items[i]));
    REQUIRE(fclose(file) == 0);
    free(error);
    REQUIRE(baseline_read_text(&again, path, &error) && again.entries.count == baseline.entries.count);
    for (size_t i = 0; i < again.entries.count; i++)
        for (int field = 0; field < ENTRY_FIELDS; field++)
            REQUIRE(equal(again.entries.items[i].fields[field], baseline.entries.items[i].fields[field]));
    baseline_free(&baseline);
    baseline_free(&again);
}
