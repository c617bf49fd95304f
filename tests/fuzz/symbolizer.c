// Names and lines from an ELF file.
#include "common/symbolizer/symbolizer.h"

#include "tests/fuzz/fuzz.h"

enum { CODE_END = 0x1400, STEP = 24 }; // the seeds are that small

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)bytes;
    (void)size;
    struct symbolizer *symbolizer = symbolizer_open(&(struct object_identity){.path = path});
    for (uint64_t address = 0; address < CODE_END; address += STEP) {
        struct source_frame frames[2];
        struct symbol_match match;
        size_t count = symbolizer_frames(symbolizer, address, frames, COUNT_OF(frames));
        REQUIRE(count >= 1 && count <= COUNT_OF(frames));
        REQUIRE(!symbolizer_function(symbolizer, address, &match) || match.start <= address);
        symbolizer_variable(symbolizer, address, &match);
        symbolizer_definition(symbolizer, address, &frames[0].file, &frames[0].line);
    }
    symbolizer_close(symbolizer);
}
