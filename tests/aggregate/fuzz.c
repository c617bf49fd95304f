// A libFuzzer target for the reader that FUZZED_KIND names. CMakeLists.txt says how to build it.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "aggregate/merge/merge.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int descriptor = memfd_create("input", MFD_CLOEXEC);
    if (descriptor < 0 || write(descriptor, bytes, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    // With no file to write, the merger still does all its sums.
    struct merger *merger = merger_start("", 1);
    struct places *places = places_new(merger);
    read_input(merger, places, &(struct input){.path = path, .kind = FUZZED_KIND});
    merger_end_rank(merger);
    places_finish(places);
    merger_finish(merger);
    close(descriptor);
    return 0;
}
