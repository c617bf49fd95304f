// The run-length coding of undefined bits, as another rank sends it.
#include "runtime/tools/mpi/exchange/runs.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)path;
    struct run_writer writer = {0};
    struct run_reader reader = runs_open((struct bytes){bytes, size});
    for (struct run run; runs_next(&reader, &run); runs_finish(&writer))
        runs_add(&writer, run);
    if (!writer.bytes.count)
        return;
    struct run_reader again = runs_open((struct bytes){writer.bytes.items, writer.bytes.count});
    reader = runs_open((struct bytes){bytes, size});
    for (struct run run, copy; runs_next(&reader, &run);)
        REQUIRE(!run.length || (runs_next(&again, &copy) && copy.offset == run.offset && copy.length == run.length &&
                                copy.bits == run.bits && copy.origin == run.origin));
    free(writer.bytes.items);
}
