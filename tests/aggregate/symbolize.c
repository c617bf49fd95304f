// Prints what the symbolizer says about addresses in a file, for the tests that compare it with binutils.
// usage: symbolize FILE [BUILD_ID] < hexadecimal addresses
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/symbolizer/symbolizer.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void describe(struct symbolizer *symbolizer, uint64_t address)
{
    struct source_frame frames[SYMBOLIZER_MAX_FRAMES];
    size_t count = symbolizer_frames(symbolizer, address, frames, COUNT_OF(frames));
    struct symbol_match variable = {0};
    symbolizer_variable(symbolizer, address, &variable);
    const char *file = NULL;
    unsigned line = 0;
    symbolizer_definition(symbolizer, address, &file, &line);
    printf("%s\t%s:%u", or_empty(variable.name), or_empty(file), line);
    for (size_t i = 0; i < count; i++)
        printf("\t%s|%s|%u", or_empty(frames[i].function), or_empty(frames[i].file), frames[i].line);
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    uint8_t build_id[32];
    struct object_identity identity = {.path = argv[1], .build_id = build_id};
    for (const char *digits = argc > 2 ? argv[2] : ""; strlen(digits) > 1 && identity.build_id_size < 32; digits += 2)
        build_id[identity.build_id_size++] = strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    struct symbolizer *symbolizer = symbolizer_open(&identity);
    for (char text[64]; fgets(text, sizeof text, stdin);)
        describe(symbolizer, strtoull(text, NULL, 16));
    symbolizer_close(symbolizer);
    return 0;
}
