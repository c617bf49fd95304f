// The options of a command such as `report`. Each line of the input is a word.
#include "common/flags.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

static void check(char *text, enum unknown_flags unknown)
{
    char *argv[32] = {"show"}, *error = NULL;
    int count = 1;
    while (text && count < (int)COUNT_OF(argv))
        argv[count++] = strsep(&text, "\n");
    const char *json = NULL, *output = NULL, *tree = NULL;
    const struct flag flags[] = {
        {"--json", "", &json, ""}, {"--output", "=FILE", &output, ""}, {"--tree", "[=ROOT]", &tree, ""}, {0}};
    int operands = count;
    enum flags_outcome outcome = flags_parse(flags, unknown, &operands, argv, &error);
    REQUIRE((outcome == FLAGS_MISTAKEN) == (error != NULL));
    REQUIRE(outcome != FLAGS_TAKEN || (operands < count && (!json || !*json) && (!output || *output)));
    free(error);
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)path;
    for (enum unknown_flags unknown = 0; unknown <= UNKNOWN_FLAGS_ARE_OPERANDS; unknown++) {
        char *text = memcpy(xcalloc(size + 1, 1), bytes, size);
        check(text, unknown);
        free(text);
    }
}
