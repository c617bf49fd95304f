// The parser of options.
#include <stdlib.h>

#include "common/formats/rank_set.h"
#include "common/options.h"
#include "tests/unit/unit.h"

static enum option_result apply(struct options *options, const char *word)
{
    char *error = NULL;
    enum option_result result = options_apply(options, word, &error);
    ck_assert_msg((result == OPTION_BAD_VALUE) == (error != NULL), "%s", word);
    free(error);
    return result;
}

static struct options with(const char *word)
{
    struct options options = options_default();
    ck_assert_msg(apply(&options, word) == OPTION_TAKEN, "%s", word);
    return options;
}

START_TEST(defaults_check_memory_and_report_sure_leaks)
{
    struct options options = options_default();
    ck_assert(options_check_memory(&options) && !options_simulate_cache(&options));
    ck_assert_int_eq(options.leak_check, LEAK_CHECK_FULL);
    ck_assert_int_eq(options_leaks_shown(&options), LEAKS_DEFINITE | LEAKS_INDIRECT);
    ck_assert_int_eq(options_leak_errors(&options), LEAKS_DEFINITE | LEAKS_INDIRECT);
    ck_assert_int_eq(options.error_exitcode, 1);
    ck_assert_int_eq(options.trace_children, CHILDREN_FOLLOWED);
    ck_assert(options.instr_atstart && options.collect_atstart);
}
END_TEST

START_TEST(valgrinds_spellings_have_their_meanings)
{
    ck_assert(with("-q").quiet);
    ck_assert(with("--gen-suppressions=all").gen_suppressions);
    ck_assert_int_eq(with("--tool=cachegrind").tool, TOOL_CACHEGRIND);
    ck_assert_int_eq(with("--leak-check=yes").leak_check, LEAK_CHECK_FULL);
    ck_assert_int_eq(with("--leak-check=summary").leak_check, LEAK_CHECK_SUMMARY);
    ck_assert_int_eq(with("--show-leak-kinds=reachable,definite").show_leak_kinds, LEAKS_REACHABLE | LEAKS_DEFINITE);
    ck_assert_int_eq(with("--show-leak-kinds=none").show_leak_kinds, 0);
    ck_assert_int_eq(with("--show-reachable=yes").show_leak_kinds, with("--show-leak-kinds=all").show_leak_kinds);
    ck_assert_int_eq(with("--trace-children=no").trace_children, CHILDREN_NO);
    struct cache_geometry cache = with("--LL=37486592,11,64").ll;
    ck_assert(cache.size == 37486592 && cache.ways == 11 && cache.line_size == 64);
}
END_TEST

START_TEST(bad_values_are_refused_and_change_nothing)
{
    static const char *const words[] = {
        "--tool",
        "--tool=",
        "--tool=mem",
        "--tool=memcheck|callgrind",
        "--out-dir=",
        "--num-callers=0",
        "--num-callers=1x",
        "--num-callers= 1",
        "--error-exitcode=256",
        "--freelist-vol=99999999999999999999",
        "--show-leak-kinds=definite,",
        "--D1=32768,8",
        "--D1=32768,8,48",
        "--D1=32768,7,64",
        "--D1=0,8,64",
        "--D1=32768,0,64",
        "--D1=32768,8,0",
        "--D1=32768,8,64,",
        "--ranks=3-1",
        "--ranks=1,",
        "--ranks=-1",
        "--ignore-ranges=0x1-0x2,",
        "--ignore-ranges=0x1-",
        "--ignore-range-below-sp=8",
        "--error-markers=one",
        "--log-fd=0",
    };
    struct options options = options_default();
    for (size_t i = 0; i < COUNT_OF(words); i++)
        ck_assert_msg(apply(&options, words[i]) == OPTION_BAD_VALUE, "%s", words[i]);
    ck_assert(options.num_callers == 12 && !options.d1.size && !options.ranks && !options.out_dir);
    ck_assert(!options.ignored_ranges.count);
    free(options.ignored_ranges.items);
    ck_assert_int_eq(apply(&options, "--too=none"), OPTION_UNKNOWN);
    ck_assert_int_eq(apply(&options, ""), OPTION_UNKNOWN);
}
END_TEST

START_TEST(random_rank_sets_match_a_bitmap)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        char set[128] = "";
        uint64_t members = 0;
        for (int length = 0, ranges = 1 + (int)(test_random(&seed) % 5); ranges--;) {
            int first = (int)(test_random(&seed) % 56), last = first + (int)(test_random(&seed) % 4);
            length += sprintf(set + length, first == last ? "%s%d" : "%s%d-%d", length ? "," : "", first, last);
            members |= (2ULL << last) - (1ULL << first);
        }
        for (int rank = 0; rank < 64; rank++)
            ck_assert_msg(rank_set_contains(set, rank) == (members >> rank & 1), "%d in %s", rank, set);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("options");
    TCase *tests = tcase_create("options");
    tcase_add_test(tests, defaults_check_memory_and_report_sure_leaks);
    tcase_add_test(tests, valgrinds_spellings_have_their_meanings);
    tcase_add_test(tests, bad_values_are_refused_and_change_nothing);
    tcase_add_test(tests, random_rank_sets_match_a_bitmap);
    suite_add_tcase(suite, tests);
    return suite;
}
