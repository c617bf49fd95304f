// The patterns that name logs.
#include <stdlib.h>

#include "common/formats/log_pattern.h"
#include "tests/unit/unit.h"

START_TEST(every_field_expands)
{
    const char *pattern = "%p-%r-%h-%n-%q{JOB}-%q{UNSET}-100%%p";
    setenv("JOB", "4%p", 1);
    unsetenv("UNSET");
    ck_assert_pstr_eq(log_pattern_check(pattern), NULL);
    char *name = log_pattern_expand(pattern, &(struct log_fields){77, 3, 1, "n01"});
    ck_assert_str_eq(name, "77-3-n01-1-4%p-UNSET-100%p");
    free(name);
}
END_TEST

START_TEST(an_escaped_percent_is_no_field)
{
    ck_assert(log_pattern_has("a%%%p", 'p'));
    ck_assert(!log_pattern_has("a%%p", 'p'));
    ck_assert(!log_pattern_has("%q{%p}", 'p'));
}
END_TEST

static const char *const malformed[] = {"", "log%", "%x", "%q", "%qJOB", "%q{JOB", "%q{}"};

START_TEST(a_malformed_pattern_is_refused)
{
    char *problem = log_pattern_check(malformed[_i]);
    ck_assert_ptr_nonnull(problem);
    free(problem);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("log_pattern");
    TCase *tests = tcase_create("log_pattern");
    tcase_add_test(tests, every_field_expands);
    tcase_add_test(tests, an_escaped_percent_is_no_field);
    tcase_add_loop_test(tests, a_malformed_pattern_is_refused, 0, COUNT_OF(malformed));
    suite_add_tcase(suite, tests);
    return suite;
}
