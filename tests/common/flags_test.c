// The one reader of the commands' options.
#include <stdlib.h>
#include <string.h>

#include "common/flags.h"
#include "common/text.h"
#include "tests/unit/unit.h"

static const struct {
    enum unknown_flags unknown;
    const char *words, *meaning;
} lines[] = {
    {REFUSE_UNKNOWN_FLAGS, "a --json b", "--json() a b"},
    {REFUSE_UNKNOWN_FLAGS, "--output=x --output y a", "--output(y) a"},
    {REFUSE_UNKNOWN_FLAGS, "-o --json", "--output(--json)"},
    {REFUSE_UNKNOWN_FLAGS, "--tree a", "--tree() a"},
    {REFUSE_UNKNOWN_FLAGS, "--tree=main -- --json -h", "--tree(main) --json -h"},
    {REFUSE_UNKNOWN_FLAGS, "a -h --wrong", "help"},
    {REFUSE_UNKNOWN_FLAGS, "--json=1", "--json takes no value"},
    {REFUSE_UNKNOWN_FLAGS, "a -o", "-o needs a value, as in --output=FILE"},
    {REFUSE_UNKNOWN_FLAGS, "--output=", "--output= needs a value, as in --output=FILE"},
    {REFUSE_UNKNOWN_FLAGS, "--jsons", "show has no option --jsons; did you mean --json?"},
    {REFUSE_UNKNOWN_FLAGS, "--frobnicate", "show has no option --frobnicate; see mpigrind show --help"},
    {UNKNOWN_FLAGS_ARE_OPERANDS, "a -ex run --json --batch", "--json() a -ex run --batch"},
};

START_TEST(a_line_is_read_by_the_table)
{
    char *words = xstrdup(lines[_i].words), *argv[8] = {"show"};
    int argc = 1;
    for (char *rest = words; rest;)
        argv[argc++] = strsep(&rest, " ");
    const char *given[3] = {0};
    const struct flag flags[] = {
        {"--json", "", &given[0], ""}, {"--output", "=FILE", &given[1], ""}, {"--tree", "[=ROOT]", &given[2], ""}, {0}};
    char *error = NULL;
    enum flags_outcome outcome = flags_parse(flags, lines[_i].unknown, &argc, argv, &error);

    struct text meaning;
    text_open(&meaning);
    if (outcome != FLAGS_TAKEN)
        fprintf(meaning.stream, " %s", outcome == FLAGS_WANT_HELP ? "help" : error);
    for (size_t i = 0; outcome == FLAGS_TAKEN && i < COUNT_OF(given); i++)
        if (given[i])
            fprintf(meaning.stream, " %s(%s)", flags[i].name, given[i]);
    for (int i = 0; outcome == FLAGS_TAKEN && i < argc; i++)
        fprintf(meaning.stream, " %s", argv[i]);
    ck_assert_str_eq(text_close(&meaning) + 1, lines[_i].meaning);
    free(meaning.bytes);
    free(error);
    free(words);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("flags");
    TCase *tests = tcase_create("parsing");
    tcase_add_loop_test(tests, a_line_is_read_by_the_table, 0, COUNT_OF(lines));
    suite_add_tcase(suite, tests);
    return suite;
}
