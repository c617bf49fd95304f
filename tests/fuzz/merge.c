// The reader of rank records, of their lists of other processes, of Callgrind files or of Memcheck's XML, as
// FUZZED_KIND says.
#include "aggregate/merge/jobs.h"

#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)bytes;
    (void)size;
    // With no file to write, the merger still does all its sums.
    struct merger *merger = merger_start("", 1);
    struct places *places = places_new(merger, NULL);
    read_input(merger, places, &(struct input){.path = path, .kind = FUZZED_KIND});
    merger_end_rank(merger);
    places_finish(places);
    merger_finish(merger);
}
