// Reading, matching and generating suppressions.
#include <glob.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "suppressions/suppressions.h"
#include "tests/unit/scratch_file.h"

static struct suppressions set;

static char *load(const char *text)
{
    suppressions_clear(&set);
    return suppressions_load(&set, scratch_file(text, strlen(text)));
}

static const struct suppression_frame stack[] = {
    {"_Znam", "operator new[](unsigned long)", "/usr/lib/libstdc++.so.6", NULL, 0},
    {NULL, NULL, "/opt/lib/libgrid.so", NULL, 0},
    {"_ZN4grid4fillEv", "grid::fill()", "/work/app", "/work/src/grid.cpp", 40},
    {"main", "main", "/work/app", "/work/src/main.cpp", 7},
};

static bool matches(enum finding_kind kind, unsigned size, const char *parameter)
{
    return suppressions_match(&set,
                              &(struct suppression_subject){kind, size, parameter, stack, COUNT_OF(stack), NULL, NULL});
}

static const struct {
    const char *body;
    enum finding_kind kind;
    unsigned size;
    const char *parameter;
    bool is_match;
} match_cases[] = {
    {"Memcheck:Addr4\nfun:_Znam", FINDING_INVALID_READ, 4, NULL, true},
    {"Memcheck:Addr4\nfun:_Znam", FINDING_INVALID_WRITE, 4, NULL, true},
    {"Memcheck:Addr4\nfun:_Znam", FINDING_INVALID_READ, 8, NULL, false},
    {"Memcheck:Addr4\nfun:_Znam", FINDING_UNINIT_VALUE, 4, NULL, false},
    {"Memcheck:Value0\nfun:_Zn?m", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Addrcheck,Memcheck:Free\nfun:_Zn*", FINDING_MISMATCHED_FREE, 0, NULL, true},
    {"Helgrind:Race\nfun:*", FINDING_UNINIT_CONDITION, 0, NULL, false},
    {"Memcheck:Cond\nfun:main", FINDING_UNINIT_CONDITION, 0, NULL, false},
    {"Memcheck:Cond\n...\nfun:main", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Memcheck:Cond\n...\nfun:main\n...", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Memcheck:Cond\n...\nfun:main\nfun:*", FINDING_UNINIT_CONDITION, 0, NULL, false},
    {"Memcheck:Cond\nfun:_Znam@@GLIBCXX_3.4\nfun:*\nfun:grid::fill()", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Memcheck:Cond\nfun:operator new[]*\nobj:*/libgrid.so", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Memcheck:Cond\nfun:_Znam\nobj:libgrid.so", FINDING_UNINIT_CONDITION, 0, NULL, false},
    {"Memcheck:Cond\nobj:*/vgpreload_memcheck-amd64-linux.so", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Memcheck:Cond\n...\nsrc:grid.cpp:40\nsrc:m*.cpp", FINDING_UNINIT_CONDITION, 0, NULL, true},
    {"Memcheck:Cond\n...\nsrc:grid.cpp:41", FINDING_UNINIT_CONDITION, 0, NULL, false},
    {"Memcheck:Leak\nfun:_Znam", FINDING_LEAK_REACHABLE, 0, NULL, true},
    {"Memcheck:Leak\nmatch-leak-kinds: possible, definite\nfun:_Znam", FINDING_LEAK_DEFINITE, 0, NULL, true},
    {"Memcheck:Leak\nmatch-leak-kinds:possible,definite\nfun:_Znam", FINDING_LEAK_INDIRECT, 0, NULL, false},
    {"Memcheck:Leak\nmatch-leak-kinds: none\nfun:_Znam", FINDING_LEAK_DEFINITE, 0, NULL, false},
    {"Memcheck:Param\nwrite(buf)\nfun:*", FINDING_SYSCALL_PARAM, 1, "write(buf)", true},
    {"Memcheck:Param\nwrite(buf)\nfun:*", FINDING_SYSCALL_PARAM, 1, "write(count)", false},
    {"Memcheck:Param\nwritev(vector[...])\nfun:*", FINDING_SYSCALL_PARAM, 1, "writev(vector[2])", true},
    {"Memcheck:Param\nsendto(msg)\nfun:*", FINDING_SYSCALL_PARAM, 1, "socketcall.sendto(msg)", true},
    {"Memcheck:Param\nfcntl(lock->l_len)\nfun:*", FINDING_SYSCALL_PARAM, 1, "fcntl(lock.l_len)", true},
    {"Memcheck:Addr\nfun:*", FINDING_INVALID_READ, 4, NULL, false},
    {"mpigrind:Addr*\ndetail:*\nfun:*", FINDING_INVALID_READ, 4, NULL, true},
    {"mpigrind:Addr*\ndetail:*stack*\nfun:*", FINDING_INVALID_READ, 4, NULL, false},
    {"mpigrind:Addr*\nloaded:*\nfun:*", FINDING_INVALID_READ, 4, NULL, false},
    {"CoreError:FdBadUse\nfun:*", FINDING_FD_BAD_USE, 0, NULL, true},
    {"mpigrind:MpiHandleLeak\nfun:*", FINDING_MPI_HANDLE_LEAK, 0, NULL, true},
    {"mpigrind:MpiHandleLeak\nfun:*", FINDING_MPI_UNINIT_SEND, 0, NULL, false},
};

START_TEST(an_entry_matches_just_what_it_names)
{
    char *text = xasprintf("{\nname\n%s\n}\n", match_cases[_i].body);
    ck_assert_pstr_eq(load(text), NULL);
    ck_assert_msg(matches(match_cases[_i].kind, match_cases[_i].size, match_cases[_i].parameter) ==
                      match_cases[_i].is_match,
                  "%s", text);
    free(text);
}
END_TEST

static const char *const spellings[] = {
    "# a comment\r\n\r\n{\r\n   my name\r\n   Memcheck:Cond\r\n   fun:_Znam\r\n}\r\n",
    "\xef\xbb\xbf#\n\n{\n\tmy name \n\tMemcheck:Cond\t\n  # why\n\n\tfun:_Znam  \n}",
    "\n\n{\n\u00a0my\u00a0name\n\u00a0 Memcheck:Cond\n\u00a0 fun:_Znam\u00a0\n}\n",
    "#\r\r  {  \rmy name\rmemcheck: Cond\rfun: _Znam\r  }\r",
};

START_TEST(line_endings_and_blanks_do_not_matter)
{
    ck_assert_pstr_eq(load(spellings[_i]), NULL);
    ck_assert_uint_eq(set.entries.count, 1);
    ck_assert_str_eq(set.entries.items[0].name, "my name");
    ck_assert_uint_eq(set.entries.items[0].line, 4);
    ck_assert(matches(FINDING_UNINIT_CONDITION, 0, NULL));
}
END_TEST

static const struct {
    const char *text, *error;
} faults[] = {
    {"==12== Invalid read\n{\n", ":1: expected '{'"},
    {"{\n}\n", ":2: expected the entry's name"},
    {"{\nMemcheck:Leak\nfun:malloc\n}\n", ":3: expected a tool and a type"},
    {"{\nx\nMemcheck:Leek\nfun:malloc\n", ":4: the entry that opens on line 1 has no '}'"},
    {"{\nx\nMemcheck:Param\nfun:write\n}\n", ":4: expected the parameter"},
    {"{\nx\nMemcheck:Leak\nmatch-leak-kinds: lost\nfun:f\n}\n", ":4: 'lost' is no kind of leak"},
    {"{\nx\nmpigrind:Cond\nfun:f\nloaded:a\n}\n", ":5: 'detail:' and 'loaded:' may each come once"},
    {"{\nx\nMemcheck:Cond\nfunc:f\n}\n", ":4: expected 'fun:'"},
    {"{\nx\nMemcheck:Cond\nfun:\n}\n", ":4: 'fun:' needs a name"},
    {"{\nx\nMemcheck:Cond\n...\n}\n", ":5: the entry 'x' needs"},
    {"\n{\nx\nMemcheck:Cond\nfun:f\n", ":5: the entry that opens on line 2 has no '}'"},
    {"{\nx\ndrd:Race\nfun:f\n{\n", ":5: the entry that opens on line 1 has no '}'"},
};

START_TEST(a_fault_is_named_by_its_line)
{
    char *error = load(faults[_i].text);
    ck_assert_msg(error && strstr(error, faults[_i].error), "%s", error);
    free(error);
}
END_TEST

static void assert_refused(const char *path, const char *reason)
{
    char *problem = suppressions_load(&set, path);
    ck_assert_msg(problem && strstr(problem, reason), "%s", problem ? problem : "it was taken");
    free(problem);
}

START_TEST(a_file_that_is_no_text_is_refused)
{
    assert_refused(scratch_file("\xff\xfe{\0\n\0", 6), "is not plain text");
    assert_refused("/", "Is a directory");
    assert_refused("/no/such.supp", "/no/such.supp: No such file");
    ck_assert_pstr_eq(load(""), NULL);
}
END_TEST

START_TEST(a_file_past_the_limit_is_refused)
{
    size_t size = (64 << 20) + 1;
    char *blank_lines = memset(xmalloc(size), '\n', size);
    assert_refused(scratch_file(blank_lines, size), "is larger than 64 MiB");
    free(blank_lines);
}
END_TEST

START_TEST(the_files_that_open_mpi_and_valgrind_install_are_read)
{
    glob_t files;
    glob("{/usr/share/openmpi,/usr/lib/valgrind,/usr/libexec/valgrind}/*.supp", GLOB_BRACE, NULL, &files);
    if (!files.gl_pathc)
        test_skipped("no suppression file is installed");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        suppressions_clear(&set);
        ck_assert_pstr_eq(suppressions_load(&set, files.gl_pathv[i]), NULL);
        ck_assert_uint_gt(set.entries.count, 0);
    }
    globfree(&files);
}
END_TEST

START_TEST(a_generated_entry_matches_its_own_finding)
{
    static const unsigned sizes[] = {4, 10, 64};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct text text;
        text_open(&text);
        suppression_print(text.stream,
                          &(struct suppression_subject){_i, sizes[i], "f(x)", stack, COUNT_OF(stack), NULL, NULL});
        ck_assert_pstr_eq(load(text_close(&text)), NULL);
        ck_assert_msg(matches(_i, sizes[i], "f(x)"), "%s", text.bytes);
        ck_assert(!matches(_i == FINDING_OVERLAP ? FINDING_INVALID_JUMP : FINDING_OVERLAP, sizes[i], "f(x)"));
        free(text.bytes);
    }
}
END_TEST

// A random entry over the letters a and b, and the regular expression that means the same for "name/name/...".
static void write_random_entry(uint64_t *seed, FILE *entry, FILE *expression)
{
    static const char *const pieces[][2] = {{"a", "a"}, {"b", "b"}, {"?", "[ab]"}, {"*", "[ab]*"}};
    fputs("{\nx\nMemcheck:Cond\n", entry);
    fputs("^", expression);
    for (uint64_t lines = 1 + test_random(seed) % 3; lines--;) {
        if (test_random(seed) % 2) {
            fputs("...\n", entry);
            fputs("([ab]+/)*", expression);
        }
        fputs("fun:", entry);
        for (uint64_t length = 1 + test_random(seed) % 3; length--;) {
            const char *const *piece = pieces[test_random(seed) % COUNT_OF(pieces)];
            fputs(piece[0], entry);
            fputs(piece[1], expression);
        }
        fputs("\n", entry);
        fputs("/", expression);
    }
    fputs("}\n", entry);
}

START_TEST(wildcards_agree_with_regular_expressions)
{
    static const char *const names[] = {"a", "b", "ab", "ba", "aab", "bab"};
    uint64_t seed = 1;
    unsigned matched = 0;
    for (int round = 0; round < 300; round++) {
        struct text entry;
        struct text expression;
        text_open(&entry);
        text_open(&expression);
        write_random_entry(&seed, entry.stream, expression.stream);
        ck_assert_pstr_eq(load(text_close(&entry)), NULL);
        regex_t model;
        ck_assert(!regcomp(&model, text_close(&expression), REG_EXTENDED | REG_NOSUB));
        for (int try = 0; try < 20; try++) {
            struct suppression_frame frames[6] = {0};
            struct suppression_subject subject = {FINDING_UNINIT_CONDITION, 0,    NULL, frames,
                                                  test_random(&seed) % 7,   NULL, NULL};
            char joined[32] = "";
            char *end = joined;
            for (size_t i = 0; i < subject.frame_count; i++) {
                frames[i].function = frames[i].symbol = names[test_random(&seed) % COUNT_OF(names)];
                end = stpcpy(stpcpy(end, frames[i].symbol), "/");
            }
            bool is_match = !regexec(&model, joined, 0, NULL, 0);
            ck_assert_msg((suppressions_match(&set, &subject) != NULL) == is_match, "%s%s", entry.bytes, joined);
            matched += is_match;
        }
        regfree(&model);
        free(entry.bytes);
        free(expression.bytes);
    }
    ck_assert_uint_gt(matched, 500);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("suppressions");
    TCase *tests = tcase_create("suppressions");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, an_entry_matches_just_what_it_names, 0, COUNT_OF(match_cases));
    tcase_add_loop_test(tests, line_endings_and_blanks_do_not_matter, 0, COUNT_OF(spellings));
    tcase_add_loop_test(tests, a_fault_is_named_by_its_line, 0, COUNT_OF(faults));
    tcase_add_test(tests, a_file_that_is_no_text_is_refused);
    tcase_add_test(tests, a_file_past_the_limit_is_refused);
    tcase_add_test(tests, the_files_that_open_mpi_and_valgrind_install_are_read);
    tcase_add_loop_test(tests, a_generated_entry_matches_its_own_finding, 0, FINDING_KIND_COUNT);
    tcase_add_test(tests, wildcards_agree_with_regular_expressions);
    suite_add_tcase(suite, tests);
    return suite;
}
