// Stands in for libFuzzer in an ordinary build: runs a target on each seed, and on seeded mutations of it.
//
// usage: fuzz_TARGET MUTATIONS_OF_EACH SEED_FILE...
#include <stdio.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum { MAX_SEED_SIZE = 1 << 20, MAX_EDITS = 4, MAX_COPY = 64, HEADER_SIZE = 1024 };

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

// Returns the new size. Half of the edits fall near the start, where binary formats keep what matters.
static size_t mutate(uint8_t *bytes, size_t size)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff, '\n', ' ', '9'};
    size_t at = below(below(2) ? size : min_u64(size, HEADER_SIZE));
    size_t from = below(size);
    switch (below(8)) {
    case 0:
        return at + 1;
    case 1:
    case 2:
        memmove(bytes + at, bytes + from, min_u64(below(MAX_COPY), size - max_u64(at, from)));
        return size;
    case 3:
    case 4:
        bytes[at] = edges[below(COUNT_OF(edges))];
        return size;
    default:
        bytes[at] ^= 1 << below(8);
        return size;
    }
}

int main(int argc, char **argv)
{
    static uint8_t seed[MAX_SEED_SIZE];
    static uint8_t input[MAX_SEED_SIZE];
    REQUIRE(argc > 2);
    for (int i = 2; i < argc; i++) {
        FILE *file = fopen(argv[i], "re");
        REQUIRE(file);
        size_t seed_size = fread(seed, 1, sizeof seed, file);
        REQUIRE(seed_size && feof(file));
        fclose(file);
        for (long round = 0; round <= strtol(argv[1], NULL, 10); round++) {
            size_t size = seed_size;
            memcpy(input, seed, size);
            srandom(round + 1);
            for (size_t edits = round ? 1 + below(MAX_EDITS) : 0; edits; edits--)
                size = mutate(input, size);
            LLVMFuzzerTestOneInput(input, size);
        }
    }
    return 0;
}
